import java.util.ArrayList;
import java.util.List;

/** Computes, allocates, recurses deeply and fights over a lock, for about a second. */
public class Shop {
    static final Object TILL = new Object();
    static volatile Object kept;

    static long price(long item) {
        return (item * item) % 1000003;
    }

    static long total(int depth) {
        long sum = 0;
        for (int item = 0; depth == 0 && item < 400000; item++)
            sum += price(sum + item);
        return depth == 0 ? sum : total(depth - 1) + 1;
    }

    static void stock() {
        List<long[]> shelves = new ArrayList<>();
        for (int shelf = 0; shelf < 200; shelf++)
            shelves.add(new long[1000]);
        kept = shelves;
    }

    static void serve() {
        for (int customer = 0; customer < 8; customer++) {
            synchronized (TILL) {
                for (int round = 0; round < 24; round++)
                    kept = total(round % 2 * 100);
            }
            stock();
        }
    }

    public static void main(String[] words) throws InterruptedException {
        Thread clerk = new Thread(Shop::serve, "Kassiererin f\u00fcr \u5e97");
        clerk.start();
        serve();
        clerk.join();
        Thread.sleep(50);
    }
}
