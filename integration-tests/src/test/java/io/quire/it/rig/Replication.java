package io.quire.it.rig;

import static org.assertj.core.api.Assertions.assertThat;

import io.quire.gateway.local.LocalServer;

/** Real replication between two servers of a test's own. It needs MySQL. */
public final class Replication {
  private Replication() {}

  public static LocalServer server(String name, int id) {
    return Servers.local(
        name, "--server-id=" + id, "--gtid-mode=ON", "--enforce-gtid-consistency=ON");
  }

  public static void start(LocalServer from, Client source, Client replica) {
    // Each server has made its own account.
    String own = source.column("SELECT @@gtid_executed").get(0);
    replica.run(
        "SET GLOBAL gtid_purged = '+" + own + "'",
        "CHANGE REPLICATION SOURCE TO SOURCE_HOST = '%s', SOURCE_PORT = %d, SOURCE_AUTO_POSITION = 1, GET_SOURCE_PUBLIC_KEY = 1"
            .formatted(LocalServer.HOST, from.port()));
    resume(from, replica);
  }

  public static void resume(LocalServer from, Client replica) {
    replica.run(
        "START REPLICA USER = '%s' PASSWORD = '%s'".formatted(from.user(), from.password()),
        "SET GLOBAL super_read_only = ON");
  }

  /** Waits for what the source has committed so far. */
  public static void awaitApplied(Client source, Client replica) {
    String executed = source.column("SELECT @@gtid_executed").get(0);
    assertThat(replica.number("SELECT WAIT_FOR_EXECUTED_GTID_SET('" + executed + "', 100)"))
        .isZero();
  }
}
