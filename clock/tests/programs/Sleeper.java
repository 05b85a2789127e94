import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;

/** Waits for an hour on a scheduler's thread, and prints the date. */
final class Sleeper {
    private Sleeper() {}

    public static void main(String[] arguments) throws Exception {
        var scheduler = Executors.newSingleThreadScheduledExecutor();
        var done = scheduler.schedule(() -> System.currentTimeMillis() / 1000, 1, TimeUnit.HOURS);
        System.out.println("waiting");
        System.out.println(done.get());
        scheduler.shutdown();
    }
}
