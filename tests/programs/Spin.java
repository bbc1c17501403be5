public class Spin {
    static long spin(int rounds) {
        long sum = 0;
        for (int i = 0; i < rounds; i++)
            sum = (sum + (long) i * i) % 1000003;
        return sum;
    }

    public static void main(String[] words) {
        long sum = 0;
        for (long end = System.nanoTime() + 500_000_000; System.nanoTime() < end;)
            sum += spin(100000);
        System.out.println(sum);
    }
}
