package io.quire.gateway.statement;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.error.Errors;
import io.quire.protocol.sql.Dialect;
import io.quire.router.backend.Variables;
import io.quire.router.catalog.Catalog;
import io.quire.router.catalog.ServerFacts;
import io.quire.router.config.ShardMap;
import io.quire.router.config.User;
import io.quire.router.engine.Diagnostics;
import io.quire.router.txn.Characteristics;
import io.quire.router.txn.Isolation;
import io.quire.router.txn.Settings;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What a client has set, and what its last statement left. */
public final class SessionState {
  private static final Set<String> WIDE_CHARSETS = Set.of("ucs2", "utf16", "utf16le", "utf32");

  private volatile ClientInfo client;
  private final SessionDirectory sessions;
  private final ServerFacts facts;
  private final boolean gatewayIsReadOnly;
  private Settings settings;
  private Dialect dialect;
  private Diagnostics diagnostics = new Diagnostics();
  private String lastInsertId = "0";
  private long rowCount = -1;
  private Duration staleness = Duration.ZERO;
  private @Nullable Long foundRows = 0L;

  public SessionState(ClientInfo client, SessionDirectory sessions, Catalog catalog) {
    this.sessions = sessions;
    this.client = client;
    this.facts = catalog.facts();
    this.gatewayIsReadOnly = catalog.map().readOnly();
    Variables variables = facts.sessions().clients();
    if (client.user().readOnly()) {
      variables = variables.with(facts.readOnlyVariable(), "1");
    }
    List<String> named = facts.charsetsByCollationId().get(client.collationId());
    if (named != null) {
      variables =
          variables
              .with("character_set_client", named.get(0))
              .with("character_set_results", named.get(0))
              .with("collation_connection", named.get(1));
    }
    this.dialect = dialectOf(variables);
    this.settings = settingsOf(variables);
  }

  public ClientInfo client() {
    return client;
  }

  /**
   * Takes what a new map says of the user. One that it no longer has stays as it was, as in MySQL.
   */
  public void follow(ShardMap map) {
    User old = client.user();
    User user = map.users().getOrDefault(old.name(), old);
    client =
        new ClientInfo(
            client.id(),
            user,
            client.host(),
            client.collationId(),
            client.foundRows(),
            client.sendsFiles());
    if (user.readOnly() != old.readOnly()) {
      adopt(settings.variables().with(facts.readOnlyVariable(), user.readOnly() ? "1" : "0"));
    }
  }

  /** Whether a COMMIT or ROLLBACK that does not say starts a new transaction. */
  boolean chains() {
    return facts.sessions().chains();
  }

  public SessionDirectory sessions() {
    return sessions;
  }

  public Settings settings() {
    return settings;
  }

  public Dialect dialect() {
    return dialect;
  }

  public Diagnostics diagnostics() {
    return diagnostics;
  }

  public String lastInsertId() {
    return lastInsertId;
  }

  Duration staleness() {
    return staleness;
  }

  void allowStaleness(Duration age) {
    staleness = age;
  }

  long rowCount() {
    return rowCount;
  }

  long foundRows() {
    if (foundRows == null) {
      throw Errors.unsupported(
          "FOUND_ROWS() after a page past the end", "Add SQL_CALC_FOUND_ROWS to that query.");
    }
    return foundRows;
  }

  /** Takes null if the number is not known. */
  public void found(@Nullable Long rows) {
    foundRows = rows;
  }

  /** Takes new variables, or refuses them all. */
  void adopt(Variables variables) {
    Dialect newDialect = dialectOf(variables);
    Settings newSettings = settingsOf(variables);
    if (Boolean.FALSE.equals(newSettings.characteristics().readOnly())) {
      requireWriter();
    }
    dialect = newDialect;
    settings = newSettings;
  }

  void adopt(Characteristics session) {
    Characteristics all = session.over(settings.characteristics());
    adopt(
        settings
            .variables()
            .with(facts.isolationVariable(), requireNonNull(all.isolation()).variableValue())
            .with(facts.readOnlyVariable(), requireNonNull(all.readOnly()) ? "1" : "0"));
  }

  public void requireWriter() {
    if (gatewayIsReadOnly) {
      throw Errors.readOnlyGateway();
    }
    if (client.user().readOnly()) {
      throw Errors.readOnlyUser(client.user().name());
    }
  }

  public void finished(Diagnostics left, long rows) {
    diagnostics = left;
    rowCount = rows;
    lastInsertId = Objects.requireNonNullElse(left.generatedId(), lastInsertId);
  }

  private Dialect dialectOf(Variables variables) {
    String mode = value(variables, "sql_mode");
    for (String name : List.of("character_set_results", "collation_connection")) {
      if (WIDE_CHARSETS.contains(value(variables, name).replaceFirst("_.*", ""))) {
        throw Errors.unsupported(name + " = " + value(variables, name), "Use utf8mb4.");
      }
    }
    // These change what a stored key or a constant is, and so where a row is looked for.
    for (String harmful : List.of("PAD_CHAR_TO_FULL_LENGTH", "EMPTY_STRING_IS_NULL", "ORACLE")) {
      if (mode.contains(harmful)) {
        throw Errors.unsupported("the SQL mode " + harmful);
      }
    }
    if ("1".equals(variables.get("sql_auto_is_null"))) {
      throw Errors.unsupported("sql_auto_is_null");
    }
    return Dialect.of(value(variables, "character_set_client"), mode, facts.versionNumber());
  }

  private Settings settingsOf(Variables variables) {
    return new Settings(
        sessions.common(variables),
        value(variables, "autocommit").equals("1"),
        new Characteristics(
            Isolation.ofVariable(value(variables, facts.isolationVariable())),
            value(variables, facts.readOnlyVariable()).equals("1")));
  }

  private static String value(Variables variables, String name) {
    return requireNonNull(variables.get(name));
  }
}
