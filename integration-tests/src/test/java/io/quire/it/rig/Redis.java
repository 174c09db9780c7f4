package io.quire.it.rig;

import io.quire.gateway.local.LocalRedis;
import io.quire.gateway.local.LocalServer;
import io.vertx.core.Vertx;
import io.vertx.core.VertxOptions;
import io.vertx.redis.client.Command;
import io.vertx.redis.client.ProtocolVersion;
import io.vertx.redis.client.RedisConnection;
import io.vertx.redis.client.RedisOptions;
import io.vertx.redis.client.Request;
import io.vertx.redis.client.Response;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** A Redis server of a test's own, and a way to give it commands. */
public final class Redis implements AutoCloseable {
  private static final Vertx VERTX =
      Vertx.vertx(new VertxOptions().setUseDaemonThread(true).setEventLoopPoolSize(1));
  private static final String PASSWORD = "for-tests";
  private static final int SLOTS = 16_384;

  private final LocalRedis server;
  private RedisConnection connection;

  public Redis(String name, String... settings) {
    try {
      Path directory = Files.createDirectories(Workspace.path(name));
      Files.writeString(directory.resolve("password"), PASSWORD);
      server = LocalRedis.start(directory, settings);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    connect();
  }

  /** Three masters, and then a replica of the first. */
  public static List<Redis> cluster(String name) throws IOException {
    List<Redis> nodes = new ArrayList<>();
    for (int i = 0; i < 4; i++) {
      int bus = LocalServer.freePort();
      Redis node =
          new Redis(
              name + "-" + i,
              "cluster-enabled yes",
              "cluster-port " + bus,
              "cluster-announce-ip " + LocalServer.HOST,
              "cluster-require-full-coverage no",
              "repl-diskless-sync-delay 0",
              "repl-ping-replica-period 1");
      if (i < 3) {
        node.call("CLUSTER", "ADDSLOTSRANGE", SLOTS * i / 3, SLOTS * (i + 1) / 3 - 1);
      }
      node.call("CLUSTER", "SET-CONFIG-EPOCH", i + 1);
      nodes.forEach(earlier -> earlier.call("CLUSTER", "MEET", LocalServer.HOST, node.port(), bus));
      nodes.add(node);
    }
    String master = nodes.get(0).call("CLUSTER", "MYID").toString();
    Await.until(
        "the replica knows its master",
        () -> nodes.get(3).call("CLUSTER", "NODES").toString().contains(master));
    nodes.get(3).call("CLUSTER", "REPLICATE", master);
    for (Redis node : nodes) {
      Await.until(
          "the cluster has formed",
          () ->
              node.call("CLUSTER", "INFO").toString().contains("cluster_state:ok")
                  && node.call("CLUSTER", "SLOTS").stream()
                          .mapToInt(range -> range.size() - 2)
                          .sum()
                      == nodes.size());
    }
    return nodes;
  }

  public int port() {
    return server.port();
  }

  public String url() {
    return server.url();
  }

  public Response call(String command, Object... arguments) {
    return connection.send(Request.cmd(Command.create(command), arguments)).await();
  }

  public List<String> keys(String pattern) {
    return call("KEYS", pattern).stream().map(Response::toString).toList();
  }

  /** The replies to a command for each of the keys, which is its last argument. */
  public List<String> forEach(List<String> keys, String command, String... arguments) {
    List<String> replies = new ArrayList<>();
    for (int from = 0; from < keys.size(); from += 1_000) {
      List<Request> batch =
          keys.stream()
              .skip(from)
              .limit(1_000)
              .map(
                  key ->
                      Request.cmd(
                          Command.create(command),
                          Stream.concat(Stream.of(arguments), Stream.of(key)).toArray()))
              .toList();
      connection.batch(batch).await().forEach(reply -> replies.add(String.valueOf(reply)));
    }
    return replies;
  }

  /** The names of the commands that it has run, in lower case. */
  public List<String> commandsRun() {
    return call("INFO", "commandstats")
        .toString()
        .lines()
        .filter(line -> line.startsWith("cmdstat_"))
        .map(line -> line.replaceAll("^cmdstat_|[|:].*", ""))
        .distinct()
        .toList();
  }

  public void pause() {
    Program.signal(server.pid(), "STOP");
  }

  public void resume() {
    Program.signal(server.pid(), "CONT");
  }

  public void kill() {
    server.kill();
  }

  /** Kills it, and starts it from its last SAVE. */
  public void restart() {
    try {
      server.restart();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    connect();
    Await.until(
        "Redis has read its dump",
        () -> call("INFO", "persistence").toString().contains("\nloading:0"));
  }

  @Override
  public void close() {
    server.close();
  }

  private void connect() {
    RedisOptions options =
        new RedisOptions()
            .setConnectionString("redis://" + LocalServer.HOST + ":" + port())
            .setPassword(PASSWORD)
            .setPreferredProtocolVersion(ProtocolVersion.RESP2);
    // A test that kills the server expects the connection to end.
    connection =
        io.vertx.redis.client.Redis.createClient(VERTX, options)
            .connect()
            .await()
            .exceptionHandler(ignored -> {});
  }
}
