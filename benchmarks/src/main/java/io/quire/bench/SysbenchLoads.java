package io.quire.bench;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Stream;

/**
 * sysbench's four OLTP loads: from sysbench itself, and from Java for the sake of ShardingSphere.
 */
final class SysbenchLoads {
  private static final int ROWS = 100_000;
  private static final int RANGE = 100;
  private static final Duration WARM_UP = Duration.ofSeconds(40);
  private static final Duration SYSBENCH_TURN = Duration.ofSeconds(2);
  private static final Duration JAVA_TURN = Duration.ofSeconds(1);
  private static final String IN_RANGE = " FROM sbtest1 WHERE id BETWEEN ? AND ?";

  private record Mix(String script, boolean reads, boolean writes, double shareOfRelay) {}

  private static final Mix READ_WRITE = new Mix("oltp_read_write", true, true, 0.4);
  private static final List<Mix> MIXES =
      List.of(
          new Mix("oltp_point_select", false, false, 0.9),
          new Mix("oltp_read_only", true, false, 0.4),
          new Mix("oltp_write_only", false, true, 0.5),
          READ_WRITE);

  private final Settings settings;
  private final int rows;

  private SysbenchLoads(Settings settings) {
    this.settings = settings;
    this.rows = (int) Math.max(10 * RANGE, Math.min(ROWS, settings.rows()));
  }

  static List<Target> measure(Settings settings)
      throws IOException, InterruptedException, SQLException {
    return new SysbenchLoads(settings).measure();
  }

  private List<Target> measure() throws IOException, InterruptedException, SQLException {
    Schema schema =
        new Schema(
            "sbtest",
            List.of(
                new Schema.Table(
                    "sbtest1",
                    "mod",
                    "id",
                    "id INT NOT NULL AUTO_INCREMENT PRIMARY KEY, k INT NOT NULL DEFAULT 0, c CHAR(120) NOT NULL DEFAULT '', pad CHAR(60) NOT NULL DEFAULT '', KEY k_1 (k)",
                    List.of(),
                    rows,
                    "n + 1, 1 + CRC32(n) MOD "
                        + rows
                        + ", LEFT(SHA2(n, 512), 119), LEFT(SHA2(n, 256), 59)")));
    Optional<Path> program = Child.obtain("sysbench");
    List<Mix> mixes = MIXES.stream().filter(mix -> settings.wants(mix.script)).toList();
    try (Testbed bed = Testbed.start(settings, 2);
        Network network = new Network(settings.latency());
        Contenders contenders = Contenders.start(settings, bed, schema, network)) {
      List<Target> targets = new ArrayList<>(contenders.missing());
      if (program.isEmpty()) {
        targets.add(Target.lacking("sysbench's own loads", "sysbench"));
      }
      contenders.warmUp(contender -> load(contender, READ_WRITE), WARM_UP);
      for (Mix mix : mixes) {
        List<Rate> rates =
            Throughput.compare(
                contenders.all().stream().map(each -> load(each, mix)).toList(),
                settings.longRounds(),
                JAVA_TURN);
        targets.addAll(
            Contenders.judge(mix.script + " from Java", contenders.all(), rates, mix.shareOfRelay));
        if (program.isPresent()) {
          targets.addAll(
              fromSysbench(new Sysbench(program.get(), bed.directory()), contenders, mix));
        }
      }
      for (Contenders.Contender contender : contenders.all()) {
        try (Connection connection = contender.connector().connect()) {
          Answers.requireEqual(
              contender.name() + "'s count and sum of ids",
              Jdbc.query(connection, "SELECT COUNT(*), SUM(id) FROM sbtest1"),
              List.of(rows + "\t" + rows * (rows + 1L) / 2));
        }
      }
      return targets;
    }
  }

  private List<Target> fromSysbench(Sysbench sysbench, Contenders contenders, Mix mix)
      throws IOException, InterruptedException {
    List<Contenders.Contender> servers =
        contenders.all().stream().filter(each -> each.account() != null).toList();
    List<List<Rate>> rates =
        Stream.<List<Rate>>generate(ArrayList::new).limit(servers.size()).toList();
    for (int round = 0; round < settings.longRounds(); round++) {
      for (int i = 0; i < servers.size(); i++) {
        rates
            .get(i)
            .add(
                sysbench.run(
                    requireNonNull(servers.get(i).account()),
                    SYSBENCH_TURN,
                    "--table-size=" + rows,
                    "--rand-type=uniform",
                    mix.script));
      }
    }
    return Contenders.judge(
        mix.script, servers, rates.stream().map(Rate::ofRounds).toList(), mix.shareOfRelay);
  }

  private Throughput.Load load(Contenders.Contender contender, Mix mix) {
    return Client.load(
        contender.connector(),
        (client, number) -> {
          if (!mix.reads && !mix.writes) {
            pointSelect(client);
            return;
          }
          client.inTransaction(
              () -> {
                if (mix.reads) {
                  read(client);
                }
                if (mix.writes) {
                  write(client);
                }
                return true;
              });
        });
  }

  private void pointSelect(Client client) throws SQLException {
    client.read(1, "SELECT c FROM sbtest1 WHERE id = ?", anyId());
  }

  private void read(Client client) throws SQLException {
    for (int i = 0; i < 10; i++) {
      pointSelect(client);
    }
    readRange(client, RANGE, "SELECT c" + IN_RANGE);
    readRange(client, 1, "SELECT SUM(k)" + IN_RANGE);
    readRange(client, RANGE, "SELECT c" + IN_RANGE + " ORDER BY c");
    readRange(client, RANGE, "SELECT DISTINCT c" + IN_RANGE + " ORDER BY c");
  }

  private void readRange(Client client, int expected, String sql) throws SQLException {
    int first = 1 + ThreadLocalRandom.current().nextInt(rows - RANGE);
    client.read(expected, sql, first, first + RANGE - 1);
  }

  private void write(Client client) throws SQLException {
    client.run("UPDATE sbtest1 SET k = k + 1 WHERE id = ?", anyId());
    client.run("UPDATE sbtest1 SET c = ? WHERE id = ?", text(119), anyId());
    int id = anyId();
    client.run("DELETE FROM sbtest1 WHERE id = ?", id);
    client.run(
        "INSERT INTO sbtest1 (id, k, c, pad) VALUES (?, ?, ?, ?)",
        id,
        anyId(),
        text(119),
        text(59));
  }

  private int anyId() {
    return 1 + ThreadLocalRandom.current().nextInt(rows);
  }

  private static String text(int length) {
    return Long.toString(ThreadLocalRandom.current().nextLong(1L << 60, Long.MAX_VALUE))
        .repeat(7)
        .substring(0, length);
  }
}
