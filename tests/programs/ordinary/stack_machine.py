import operator

BINARY = {"add": operator.add, "sub": operator.sub, "mul": operator.mul, "lt": lambda a, b: int(a < b)}


def assemble(source):
    code, labels = [], {}
    for line in filter(None, map(str.strip, source.split(";"))):
        if line.endswith(":"):
            labels[line[:-1]] = len(code)
        else:
            op, *args = line.split()
            code.append((op, args[0] if args else None))
    return code, labels


def run(source, n):
    code, labels = assemble(source)
    stack, variables, pc = [], {"n": n}, 0
    while pc < len(code):
        op, arg = code[pc]
        pc += 1
        if op == "push":
            stack.append(int(arg))
        elif op == "load":
            stack.append(variables[arg])
        elif op == "store":
            variables[arg] = stack.pop()
        elif op == "jnz":
            if stack.pop():
                pc = labels[arg]
        elif op in BINARY:
            b, a = stack.pop(), stack.pop()
            stack.append(BINARY[op](a, b))
        else:
            raise NotImplementedError(op)
    return stack


FACTORIAL = "push 1; top:; load n; mul; load n; push 1; sub; store n; load n; jnz top;"
CASES = [(run, FACTORIAL, 5), (run, "load x", 0), (run, "add", 0), (run, "halt", 0)]
