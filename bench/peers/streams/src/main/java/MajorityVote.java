import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.util.Properties;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.TopologyConfig;
import org.apache.kafka.streams.kstream.Grouped;
import org.apache.kafka.streams.kstream.KGroupedStream;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.state.BuiltInDslStoreSuppliers.InMemoryDslStoreSuppliers;

/**
 * A majority vote per task in Kafka Streams, exactly once.
 *
 * <p>Usage: MajorityVote BROKERS STATE_DIR
 *
 * <p>One JVM runs job after job, so that it stays warm. A line
 * "INPUT_TOPIC NAME COMMIT_MS KEYED" on standard input starts a job, and the next line ends it and
 * is answered with "stopped".
 */
public final class MajorityVote {
  private MajorityVote() {}

  public static void main(String[] args) throws IOException {
    BufferedReader commands = new BufferedReader(new InputStreamReader(System.in));
    for (String line; (line = commands.readLine()) != null; ) {
      String[] job = line.split(" ");
      Properties settings = settings(args, job[1], job[2]);
      boolean keyed = Boolean.parseBoolean(job[3]);
      KafkaStreams streams = new KafkaStreams(topology(job[0], job[1], keyed, settings), settings);
      streams.start();
      commands.readLine();
      streams.close();
      streams.cleanUp();
      streams = null;
      // The next job's time and resident size must not include this job's garbage.
      System.gc();
      System.out.println("stopped");
    }
  }

  private static Topology topology(String input, String name, boolean keyed, Properties settings) {
    StreamsBuilder builder = new StreamsBuilder(new TopologyConfig(new StreamsConfig(settings)));
    KStream<byte[], byte[]> labels = builder.stream(input);
    KGroupedStream<byte[], byte[]> byTask =
        keyed
            ? labels.groupByKey()
            : labels.groupBy((key, event) -> Votes.field(event, "task"), Grouped.as("by-task"));
    byTask
        .aggregate(() -> new byte[0], (task, event, votes) -> Votes.add(votes, event))
        .toStream()
        .mapValues(Votes::result)
        .to(name + ".task-results");
    return builder.build(settings);
  }

  private static Properties settings(String[] args, String name, String commitMillis) {
    Properties settings = new Properties();
    settings.put("application.id", name);
    settings.put("bootstrap.servers", args[0]);
    settings.put("commit.interval.ms", commitMillis);
    settings.put("state.dir", args[1]);
    settings.put("dsl.store.suppliers.class", InMemoryDslStoreSuppliers.class);
    settings.put("processing.guarantee", "exactly_once_v2");
    settings.put("default.key.serde", Serdes.ByteArraySerde.class);
    settings.put("default.value.serde", Serdes.ByteArraySerde.class);
    settings.put("num.stream.threads", Runtime.getRuntime().availableProcessors());
    settings.put("topology.optimization", "all");
    settings.put("statestore.cache.max.bytes", 64 << 20);
    settings.put("producer.batch.size", 200_000);
    settings.put("producer.linger.ms", 10);
    // No compression: on loopback it costs more time than it saves.
    settings.put("consumer.max.poll.records", 5_000);
    // The first thread to join learns of the others at its next heartbeat.
    settings.put("consumer.heartbeat.interval.ms", 200);
    // For trying other settings: -Dstreams.NAME=VALUE in JDK_JAVA_OPTIONS.
    for (String key : System.getProperties().stringPropertyNames()) {
      if (key.startsWith("streams.")) {
        settings.put(key.substring("streams.".length()), System.getProperty(key));
      }
    }
    return settings;
  }
}
