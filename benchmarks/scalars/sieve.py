"""The sieve of Eratosthenes on a list: how many primes are below a limit, and the last of them."""

import msc


@msc.export("int")
def sieve(limit):
    is_prime = [True] * limit
    primes = []
    for n in range(2, limit):
        if is_prime[n]:
            primes.append(n)
            for multiple in range(n * n, limit, n):
                is_prime[multiple] = False
    return len(primes), primes[-1]


def inputs(rng):
    return (3_000_000,)
