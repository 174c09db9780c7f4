package io.quire.router.config;

import java.util.List;

/** Reads {@code limits}. */
final class LimitsReader {
  private static final List<String> KEYS =
      List.of(
          "server_connections",
          "client_connections",
          "packet_bytes",
          "spill_bytes",
          "gather_rows",
          "concurrent_scans",
          "scan_wait_seconds",
          "nesting",
          "prepared_statements",
          "prepared_bytes",
          "long_data_bytes",
          "open_cursors",
          TransactionRules.IDLE,
          TransactionRules.SHUTDOWN,
          "login_seconds",
          "login_failures",
          "login_failure_seconds");

  /** The parsers recurse on brackets, and this many still fit a thread's stack. */
  private static final int DEEPEST_NESTING = 1000;

  private final Section section;

  private LimitsReader(Section section) {
    this.section = section;
  }

  static Limits read(ConfigValue value) {
    return new LimitsReader(Section.of(value, KEYS)).limits();
  }

  private Limits limits() {
    Limits usual = Limits.DEFAULT;
    return new Limits(
        count("server_connections", 100_000, usual.serverConnections()),
        count("client_connections", 1_000_000, usual.clientConnections()),
        (int) size("packet_bytes", 1024, 1 << 30, usual.packetBytes()),
        size("spill_bytes", 0, 1L << 50, usual.spillBytes()),
        count("gather_rows", 1_000_000_000, (int) usual.gatherRows()),
        new ScanLimits(
            count("concurrent_scans", 100_000, usual.scans().concurrent()),
            count("scan_wait_seconds", 3600, usual.scans().waitSeconds())),
        clientLimits());
  }

  private ClientLimits clientLimits() {
    ClientLimits usual = ClientLimits.DEFAULT;
    return new ClientLimits(
        count("nesting", DEEPEST_NESTING, usual.nesting()),
        count("prepared_statements", 1_000_000, usual.preparedStatements()),
        size("prepared_bytes", 1024, 1L << 40, usual.preparedBytes()),
        size("long_data_bytes", 1024, 1 << 30, usual.longDataBytes()),
        count("open_cursors", 100_000, usual.openCursors()),
        count("login_seconds", 3600, usual.loginSeconds()),
        count("login_failures", 1_000_000, usual.loginFailures()),
        count("login_failure_seconds", 86_400, usual.loginFailureSeconds()));
  }

  private int count(String key, int most, int usual) {
    return section.find(key).map(value -> (int) value.number(1, most)).orElse(usual);
  }

  private long size(String key, long least, long most, long usual) {
    return section.find(key).map(value -> value.bytes(least, most)).orElse(usual);
  }
}
