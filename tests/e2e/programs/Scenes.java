// Each scene is busy for a time: java Scenes SCENE SECONDS. Comments mark lines for the tests.
import java.lang.instrument.ClassDefinition;
import java.lang.instrument.Instrumentation;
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
    static void sec\u00f6nd\ud842\udfb7() { outer(); }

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

    static byte[] madeCode(int number) throws Exception {
        byte[] model = Files.readAllBytes(Paths.get("Scenes$Made0000.class"));
        return new String(model, "ISO-8859-1").replace("Made0000", "Made" + number).getBytes("ISO-8859-1");
    }

    static void runMade(Class<?> made, int number) throws Exception {
        Thread thread = new Thread((Runnable) made.getConstructor().newInstance(), "Made" + number);
        thread.start();
        thread.join();
    }

    // Classes that differ only in name come and go, each run by a thread of the same name.
    static void churn() throws Exception {
        for (int i = 1000; i < 1400; i++) {
            runMade(new Loader().define(madeCode(i)), i);
            if (i % 100 == 0) System.gc();
        }
    }

    static Instrumentation agent;
    public static void premain(String options, Instrumentation given) { agent = given; }

    // No class is unloaded, but one's new methods take the memory of another's old ones.
    static void redefine() throws Exception {
        Loader loader = new Loader();
        Class<?>[] made = new Class<?>[30];
        for (int i = 0; i < made.length; i++) made[i] = loader.define(madeCode(1000 + i));
        for (int round = 0; round < 4; round++) {
            for (int i = 0; i < made.length; i++) runMade(made[i], 1000 + i);
            Thread.sleep(1000);
            for (int i = 0; i < made.length; i++) {
                agent.redefineClasses(new ClassDefinition(made[i], madeCode(1000 + i)));
                if (i % 7 == 0) System.gc();
            }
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
        if (arguments[0].equals("redefine")) redefine();
        if (arguments[0].equals("undo"))
            for (int i = 0; i <= 20000; i++) drawing(i == 20000);
        if (arguments[0].equals("threads")) {
            new Thread(Scenes::first).start();
            new Thread(Scenes::sec\u00f6nd\ud842\udfb7).start();
        }
    }
}
