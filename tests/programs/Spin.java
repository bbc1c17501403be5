public class Spin {
    static long spin(int rounds) {
        long sum = 0;
        for (int i = 0; i < rounds; i++)
            sum = (sum + (long) i * i) % 1000003;
        return sum;
    }

    public static void main(String[] words) {
        long sum = 0;
        for (int i = 0; i < 1500; i++)
            sum += spin(100000);
        System.out.println(sum);
    }
}
