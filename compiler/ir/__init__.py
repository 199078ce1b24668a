"""The intermediate representation: types, operations, builder, text form and verifier."""
