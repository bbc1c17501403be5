def fib(n):
    return n if n < 2 else fib(n - 1) + fib(n - 2)


def key(n):
    return fib(n % 16)


def main():
    for _ in range(8):
        sorted(range(1000), key=key)


main()
