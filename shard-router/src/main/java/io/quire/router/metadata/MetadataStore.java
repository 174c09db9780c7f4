package io.quire.router.metadata;

import io.quire.protocol.error.SqlError;
import io.quire.router.metadata.AdminConnection.Row;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * Quire's own tables in one database. A table is made by the first write to it, and until then
 * reads as empty. Calls block.
 */
public record MetadataStore(AdminConnection connection) {
  private static final int DUPLICATE_COLUMN = 1060;
  private static final int ACCESS_DENIED = 1142;

  public boolean has(MetadataTable table) {
    try {
      // Much cheaper than the dictionary.
      connection.execute("SELECT 1 FROM " + table + " LIMIT 0");
      return true;
    } catch (SqlError error) {
      return !isMissing(table, error);
    }
  }

  public boolean isEmpty(MetadataTable table) {
    return rows(table, "SELECT 1 FROM " + table + " LIMIT 1").isEmpty();
  }

  /** Makes those that are missing, in this order. */
  public void create(List<MetadataTable> tables) {
    createSql(tables).forEach(connection::execute);
  }

  /** What {@link #create} would send. */
  public List<String> createSql(List<MetadataTable> tables) {
    return tables.stream().filter(table -> !has(table)).map(MetadataTable::createSql).toList();
  }

  /** Whether it is there as an earlier release made it. */
  public boolean isOutdated(MetadataTable table) {
    return !missingMigrations(table).isEmpty();
  }

  /** Brings it up to date, if it is there. Another gateway may be doing the same. */
  public void migrate(MetadataTable table) {
    for (MetadataTable.Migration migration : missingMigrations(table)) {
      try {
        connection.execute("ALTER TABLE " + table + " " + migration.alteration());
      } catch (SqlError error) {
        if (error.code() != DUPLICATE_COLUMN) {
          throw error;
        }
      }
    }
  }

  /** The rows of a query on this table. */
  public List<Row> rows(MetadataTable table, String query) {
    try {
      return connection.rows(query);
    } catch (SqlError error) {
      if (error.code() == SqlError.NO_SUCH_TABLE
          || (error.code() == ACCESS_DENIED && isMissing(table, error))) {
        return List.of();
      }
      throw error;
    }
  }

  /**
   * These columns of a table whose rows have a {@code format_version}. A row of another format is
   * refused.
   *
   * @param clauses what follows the table's name, such as {@link MetadataTable#where}
   */
  public List<Row> read(MetadataTable table, String columns, String clauses) {
    List<Row> rows = rows(table, "SELECT " + columns + ", format_version FROM " + table + clauses);
    for (Row row : rows) {
      if (row.number(row.values().size() - 1) != table.format()) {
        throw connection
            .database()
            .line()
            .refuse(table + " was written by a newer Quire.", "Upgrade this gateway.");
      }
    }
    return rows;
  }

  /** Runs a statement that adds rows. Making the table would commit, so use no transaction. */
  public void write(MetadataTable table, String statement) {
    try {
      connection.execute(statement);
    } catch (SqlError error) {
      if (error.code() != SqlError.NO_SUCH_TABLE) {
        throw error;
      }
      connection.execute(table.createSql());
      connection.execute(statement);
    }
  }

  /** Removes the rows of one table or listing. It writes nothing if there are none. */
  public void remove(MetadataTable table, String name) {
    if (!rows(table, "SELECT 1 FROM " + table + table.where(name) + " LIMIT 1").isEmpty()) {
      connection.execute("DELETE FROM " + table + table.where(name));
    }
  }

  /** The value in a table that has only one. */
  public Optional<String> onlyValue(MetadataTable table, String column) {
    return rows(table, "SELECT " + column + " FROM " + table).stream()
        .map(row -> row.text(0))
        .findFirst();
  }

  /**
   * Stores these digits if there is no value. Of gateways that do so at once, all get the first.
   */
  public String onlyValue(MetadataTable table, String column, Supplier<String> initial) {
    return onlyValue(table, column)
        .orElseGet(
            () -> {
              write(
                  table,
                  "INSERT IGNORE INTO %s (only_row, %s) VALUES (1, '%s')"
                      .formatted(table, column, initial.get()));
              return onlyValue(table, column).orElseThrow();
            });
  }

  /** Drops those that are there, in this order. */
  public void drop(MetadataTable... tables) {
    for (MetadataTable table : tables) {
      if (has(table)) {
        connection.execute(table.dropSql());
      }
    }
  }

  public void dropIfEmpty(MetadataTable table) {
    if (isEmpty(table)) {
      drop(table);
    }
  }

  private List<MetadataTable.Migration> missingMigrations(MetadataTable table) {
    List<String> columns = new Dictionary(connection).columnNames(table.toString());
    return table.migrations().stream()
        .filter(migration -> !columns.isEmpty() && !columns.contains(migration.column()))
        .toList();
  }

  /** An account without rights to a table is refused whether or not the table is there. */
  private boolean isMissing(MetadataTable table, SqlError refusal) {
    return refusal.code() == SqlError.NO_SUCH_TABLE
        || !new Dictionary(connection).has(table.toString());
  }
}
