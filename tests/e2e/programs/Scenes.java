// Each scene is busy for a time: java Scenes SCENE SECONDS. Comments mark lines for the tests.
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.nio.file.Files;
import java.nio.file.Paths;

public class Scenes {
    public static volatile long sink;
    static long nanos;
    static final ThreadMXBean clock = ManagementFactory.getThreadMXBean();

    public static long hot(long x) {
        for (long i = 0; i < 50000; i++) x = x * 31 + (x >>> 7) + i; // HOT
        return x;
    }

    static long middle(long x) {
        return hot(x) + 1; // INNER
    }

    // It counts CPU time, so that a busy machine does not make starting up the larger part.
    static void outer() {
        long end = clock.getCurrentThreadCpuTime() + nanos;
        while (clock.getCurrentThreadCpuTime() < end)
            sink = middle(sink); // OUTER
    }

    static void first() { outer(); }
    static void second() { outer(); }

    public static class Made0000 implements Runnable {
        public void run() {
            long x = sink;
            for (long i = 0; i < 2000000; i++) x = x * 31 + (x >>> 7);
            sink = x;
        }
    }

    static class Loader extends ClassLoader {
        Class<?> define(byte[] code) { return defineClass(null, code, 0, code.length); }
    }

    // Classes that differ only in name come and go, each run by a thread of the same name.
    static void churn() throws Exception {
        byte[] bytes = Files.readAllBytes(Paths.get("Scenes$Made0000.class"));
        String model = new String(bytes, "ISO-8859-1");
        for (int i = 1000; i < 1400; i++) {
            bytes = model.replace("Made0000", "Made" + i).getBytes("ISO-8859-1");
            Class<?> made = new Loader().define(bytes);
            Thread thread = new Thread((Runnable) made.getConstructor().newInstance(), "Made" + i);
            thread.start();
            thread.join();
            if (i % 100 == 0) System.gc();
        }
    }

    static class Shape { void draw() { if (sink == 42) sink++; } }
    static class Late extends Shape { void draw() { sink++; } }
    static Shape shape = new Shape();

    // Loading Late undoes the code of `drawing`, which stays on the stack while `outer` runs.
    static void surprise(boolean isTime) throws Exception {
        if (!isTime) return;
        Class.forName("Scenes$Late").getDeclaredConstructor().newInstance();
        outer();
    }

    static void drawing(boolean isTime) throws Exception {
        shape.draw();
        surprise(isTime); // UNDONE
    }

    public static void main(String[] arguments) throws Exception {
        nanos = (long) (Double.parseDouble(arguments[1]) * 1e9);
        System.out.println("ready");
        if (arguments[0].equals("outer")) outer();
        if (arguments[0].equals("churn")) churn();
        if (arguments[0].equals("undo"))
            for (int i = 0; i <= 20000; i++) drawing(i == 20000);
        if (arguments[0].equals("threads")) {
            new Thread(Scenes::first).start();
            new Thread(Scenes::second).start();
        }
    }
}
