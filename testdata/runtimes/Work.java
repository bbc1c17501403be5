class Work {
    static long spin(int count) {
        long sum = 1;
        for (int i = 0; i < count; i++) sum = (sum * 31 + i) % 1000003;
        return sum;
    }

    static long drive(String[] unused, int rounds) {
        long total = rounds;
        total *= 3;
        total += spin(1000);
        return total % 7;
    }

    public static void main(String[] arguments) {
        long total = 0;
        for (int i = 0; i < 100000; i++) total += drive(arguments, i);
        System.out.println(total);
    }
}
