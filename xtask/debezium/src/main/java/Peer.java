import io.debezium.engine.ChangeEvent;
import io.debezium.engine.DebeziumEngine;
import io.debezium.engine.format.JsonByteArray;
import java.io.BufferedOutputStream;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Properties;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/**
 * Runs Debezium's embedded engine, and writes each event's value as a line of standard output.
 *
 * <p>Usage: {@code Peer REPORT EVENTS SETTING=VALUE...}. It stops once EVENTS have come, and writes to the file REPORT
 * how many came, and the nanoseconds from the first to the last.
 */
public final class Peer implements DebeziumEngine.ChangeConsumer<ChangeEvent<byte[], byte[]>> {
    private static final long STALL_SECONDS = 120;

    private final OutputStream out = new BufferedOutputStream(new FileOutputStream(FileDescriptor.out), 1 << 16);
    private final CountDownLatch done = new CountDownLatch(1);
    private final long expected;
    private volatile long events;
    private volatile long firstNanos;
    private volatile long lastNanos;

    private Peer(long expected) {
        this.expected = expected;
    }

    public static void main(String[] arguments) throws Exception {
        var peer = new Peer(Long.parseLong(arguments[1]));
        var settings = new Properties();
        for (var setting : List.of(arguments).subList(2, arguments.length)) {
            var parts = setting.split("=", 2);
            settings.setProperty(parts[0], parts[1]);
        }

        DebeziumEngine.CompletionCallback onEnd = (success, message, error) -> {
            if (!success) {
                System.err.println(message);
                if (error != null) {
                    error.printStackTrace();
                }
                Runtime.getRuntime().halt(1);
            }
        };
        try (var engine = DebeziumEngine.create(JsonByteArray.class).using(settings).using(onEnd).notifying(peer).build()) {
            new Thread(engine).start();
            peer.awaitDoneOrStalled();
        }
        Files.writeString(Path.of(arguments[0]), peer.events + " " + (peer.lastNanos - peer.firstNanos));
        System.exit(0);
    }

    @Override
    public void handleBatch(
            List<ChangeEvent<byte[], byte[]>> batch,
            DebeziumEngine.RecordCommitter<ChangeEvent<byte[], byte[]>> committer)
            throws InterruptedException {
        if (batch.isEmpty()) {
            return;
        }
        if (events == 0) {
            firstNanos = System.nanoTime();
        }
        try {
            for (var event : batch) {
                out.write(event.value());
                out.write('\n');
            }
            out.flush();
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
        lastNanos = System.nanoTime();
        // The last offset covers the batch, and is the cheapest way to commit it.
        committer.markProcessed(batch.get(batch.size() - 1));
        committer.markBatchFinished();
        events += batch.size();
        if (events >= expected) {
            done.countDown();
        }
    }

    private void awaitDoneOrStalled() throws InterruptedException {
        long before;
        do {
            before = events;
        } while (!done.await(STALL_SECONDS, TimeUnit.SECONDS) && events > before);
    }
}
