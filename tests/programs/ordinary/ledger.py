from contextlib import contextmanager


class BankError(Exception):
    pass


class InsufficientFunds(BankError):
    def __init__(self, owner, missing):
        super().__init__(f"{owner} is short by {missing:.2f}")
        self.missing = missing


class Bank:
    def __init__(self):
        self.balances = {}

    @contextmanager
    def transaction(self):
        saved = dict(self.balances)
        try:
            yield
        except BankError:
            self.balances = saved
            raise

    def change(self, owner, amount):
        balance = self.balances.get(owner, 0) + amount
        if balance < 0:
            raise InsufficientFunds(owner, -balance)
        self.balances[owner] = balance


def process(lines):
    bank, log = Bank(), []
    for number, line in enumerate(lines, 1):
        try:
            with bank.transaction():
                match line.split():
                    case ["deposit", owner, amount]:
                        bank.change(owner, float(amount))
                    case ["transfer", source, target, amount]:
                        bank.change(target, float(amount))
                        bank.change(source, -float(amount))
                    case _:
                        raise BankError("unknown command")
        except (BankError, ValueError) as e:
            log.append("line {}: {}: {}".format(number, type(e).__name__, e))
    return log + [f"{owner:<8}{balance:>12,.2f}" for owner, balance in sorted(bank.balances.items())]


CASES = [(process, ["deposit ann 1200.10", "transfer ann bob 99.9", "transfer bob cy 500", "deposit x y", "rob"])]
