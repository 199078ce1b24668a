"""The intermediate representation: its types, values and operations, and their text form."""
