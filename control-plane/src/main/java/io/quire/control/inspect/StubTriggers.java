package io.quire.control.inspect;

import io.quire.protocol.error.SqlError;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.Dictionary;
import io.quire.router.metadata.OwnNames;
import java.util.List;
import java.util.Objects;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The users' triggers that a stub table shows, which must outlast its replacement. */
record StubTriggers(AdminConnection home, String table, List<Dictionary.TriggerSource> sources) {
  private static final Logger LOG = LoggerFactory.getLogger(StubTriggers.class);

  static StubTriggers of(AdminConnection home, String table) {
    Dictionary dictionary = new Dictionary(home);
    return new StubTriggers(
        home,
        table,
        dictionary.triggersOn(List.of(table)).stream()
            .map(Dictionary.Trigger::name)
            .filter(name -> !OwnNames.isOwn(name))
            .map(dictionary::triggerSource)
            .filter(Objects::nonNull)
            .toList());
  }

  void restore() {
    if (sources.isEmpty()) {
      return;
    }
    AdminConnection.Row own = home.rows("SELECT @@sql_mode, @@collation_connection").get(0);
    try {
      sources.forEach(this::create);
    } finally {
      set(own.text(0), own.text(1));
    }
  }

  private void create(Dictionary.TriggerSource source) {
    set(source.sqlMode(), source.collation());
    try {
      home.execute(source.sql());
    } catch (SqlError error) {
      LOG.warn(
          "A trigger of {} is no longer shown, and must be dropped on each shard. {}",
          table,
          error.getMessage());
    }
  }

  private void set(String sqlMode, String collation) {
    home.execute("SET sql_mode = '%s', collation_connection = '%s'".formatted(sqlMode, collation));
  }
}
