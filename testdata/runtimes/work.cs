using System.Runtime.CompilerServices;

class Work {
    [MethodImpl(MethodImplOptions.NoInlining)]
    static long Spin(int count) {
        long sum = 1;
        for (int i = 0; i < count; i++) sum = (sum * 31 + i) % 1000003;
        return sum;
    }

    static long Drive(int rounds) {
        long total = 0;
        for (int i = 0; i < rounds; i++) total += Spin(100000);
        return total;
    }

    static void Main() => System.Console.WriteLine(Drive(1000));
}
