package io.quire.router.write;

import io.quire.protocol.error.Errors;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.Literal;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.wire.RowSink;
import io.quire.protocol.wire.TextRow;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.engine.Execution;
import io.quire.router.engine.StrictMode;
import io.quire.router.metadata.OwnNames;
import io.quire.router.planner.PlanInputFetcher;
import io.quire.router.planner.Planner;
import io.quire.router.schema.Collation;
import io.quire.router.schema.Column;
import io.quire.router.schema.TypeKind;
import io.quire.router.sharding.Key;
import io.quire.router.sharding.KeyType;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Works out the shard key or the id that each inserted row will be stored with. Plain constants are
 * read here. For all else MySQL stores the keys in a temporary table, so that rounding, truncation,
 * defaults and errors are exactly its own.
 */
final class StoredKeys {
  private static final String TEMP_TABLE = OwnNames.PREFIX + "_keys";

  /**
   * One row's key.
   *
   * @param constant SQL to send in place of an expression, which might give another value next time
   */
  record Stored(Key key, @Nullable String constant) {}

  private final Tokens tokens;
  private final ShardedTable table;
  private final KeyType type;
  private final Planner planner;
  private final Execution execution;
  private final boolean ignore;

  StoredKeys(
      Tokens tokens,
      ShardedTable table,
      Column column,
      Planner planner,
      Execution execution,
      boolean ignore) {
    this.tokens = tokens;
    this.table = table;
    this.type = new KeyType(column);
    this.planner = planner;
    this.execution = execution;
    this.ignore = ignore;
  }

  /** Takes each row's expression for the key; an empty one stands for its default. */
  Future<List<Stored>> of(List<Expression> expressions) {

    List<Literal> literals = new ArrayList<>();
    for (Expression expression : expressions) {
      Literal literal = expression.literal();
      if (literal == null) {
        return evaluated(expressions, false);
      }
      literals.add(literal);
    }
    boolean strict = !ignore && StrictMode.isOn(execution.settings());
    List<Literal> texts =
        literals.stream().filter(literal -> isStoredWhole(literal, strict)).toList();
    return (texts.isEmpty()
            ? Future.succeededFuture(Map.<Literal, Key>of())
            : PlanInputFetcher.run(
                planner, execution, context -> context.keys(tokens, texts, type)))
        .compose(
            weighed -> {
              List<Stored> stored = new ArrayList<>();
              for (Literal literal : literals) {
                Key key =
                    weighed.containsKey(literal) ? weighed.get(literal) : type.stored(literal);
                if (key == null) {
                  return evaluated(expressions, false);
                }
                stored.add(new Stored(key, null));
              }
              return Future.succeededFuture(stored);
            });
  }

  /** An id that is left out is NULL, which asks for a new one. DEFAULT is 0. */
  Future<List<Stored>> ofIds(List<Expression> expressions) {
    List<Stored> stored = new ArrayList<>();
    for (Expression expression : expressions) {
      Literal literal = expression.literal();
      Key key =
          expression.isEmpty() || (literal != null && literal.kind() == Literal.Kind.NULL)
              ? Key.NULL
              : expression.isDefault()
                  ? type.ofShown("0")
                  : literal == null ? null : type.stored(literal);
      if (key == null) {
        return evaluated(expressions, true);
      }
      stored.add(new Stored(key, null));
    }
    return Future.succeededFuture(stored);
  }

  /**
   * Outside strict mode, a character that the column cannot hold is dropped rather than refused.
   */
  private boolean isStoredWhole(Literal text, boolean strict) {
    return type.goesByWeights(text)
        && text.text().length() <= type.column().length()
        && (strict || text.text().chars().allMatch(c -> c < 0x80));
  }

  private Future<List<Stored>> evaluated(List<Expression> expressions, boolean ids) {
    execution.stopClock();
    String key = SqlBuilder.quoted(type.column().name());
    // Another connection would wait for a stub that this same client has locked.
    TableShard model = execution.transactions().hasLockedTables() ? table.parts().get(0) : null;
    String tempTable =
        model == null
            ? TEMP_TABLE
            : SqlBuilder.quoted(model.table().database().name()) + "." + TEMP_TABLE;
    String create =
        "CREATE TEMPORARY TABLE %s (%s INT NOT NULL PRIMARY KEY".formatted(tempTable, TEMP_TABLE)
            + (ids
                ? ", %s %s NULL DEFAULT 0)".formatted(key, type.column().columnType())
                : ") SELECT 0 AS %s, %s FROM %s LIMIT 0"
                    .formatted(
                        TEMP_TABLE,
                        key,
                        model == null ? SqlBuilder.quoted(table.name()) : model.sql()));
    SqlBuilder insert =
        new SqlBuilder(tokens).add("INSERT " + (ignore ? "IGNORE " : "") + tempTable + " VALUES ");
    for (int row = 0; row < expressions.size(); row++) {
      Expression expression = expressions.get(row);
      insert
          .add((row == 0 ? "(" : ", (") + row + ", " + (expression.isEmpty() ? "DEFAULT" : ""))
          .add(expression)
          .add(")");
    }
    String select =
        "SELECT %s, %s FROM %s ORDER BY %s LIMIT %d"
            .formatted(
                type.shownSql(), constantSql(key), tempTable, TEMP_TABLE, expressions.size());
    return execution
        .transactions()
        .aside(
            model == null ? execution.home() : model.server(),
            execution.settings(),
            connection ->
                connection
                    .query(new SqlBuilder(tokens).add(create).build(), RowSink.DISCARD)
                    .compose(ignored -> connection.query(insert.build(), RowSink.DISCARD))
                    .compose(ignored -> connection.rows(new SqlBuilder(tokens).add(select).build()))
                    .eventually(
                        () -> connection.require("DROP TEMPORARY TABLE IF EXISTS " + tempTable)))
        .recover(
            failure ->
                Future.failedFuture(
                    SqlError.is(failure, SqlError.UNKNOWN_COLUMN)
                        ? Errors.unsupported(
                            "a shard key or id computed from other columns", "Give its value.")
                        : failure))
        .map(
            rows ->
                IntStream.range(0, rows.size())
                    .mapToObj(row -> stored(expressions.get(row), rows.get(row)))
                    .toList());
  }

  private Stored stored(Expression expression, TextRow row) {
    Key key = type.ofShown(row.textOrNull(0));
    if (type.column().kind() == TypeKind.TIMESTAMP) {
      // As text it could be read as another instant. The clock is stopped, so it will come out the
      // same.
      if (expression.isVolatile()) {
        throw Errors.unsupported(
            "a TIMESTAMP shard key from a function such as SYSDATE()", "Use NOW().");
      }
      return new Stored(key, null);
    }
    // While a key is being widened, only some tables would truncate a constant as the stub does.
    return new Stored(
        key,
        expression.literal() != null && table.change() == null
            ? null
            : Objects.requireNonNullElse(row.textOrNull(1), "NULL"));
  }

  /** SQL that writes the stored value as a constant, in ASCII. */
  private String constantSql(String key) {
    Collation collation = type.column().collation();
    if (collation != null || type.column().kind() == TypeKind.BYTES) {
      return "CONCAT('_%s X''', HEX(%s), '''')"
          .formatted(collation == null ? "binary" : collation.characterSet(), key);
    }
    return type.column().kind() == TypeKind.INTEGER ? key : "CONCAT('''', " + key + ", '''')";
  }
}
