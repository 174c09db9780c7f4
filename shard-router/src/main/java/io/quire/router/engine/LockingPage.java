package io.quire.router.engine;

import static java.util.stream.Collectors.joining;

import io.quire.protocol.error.Errors;
import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.Limit;
import io.quire.protocol.sql.LockingClause;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.catalog.TableShard;
import io.quire.router.schema.Column;
import io.quire.router.schema.Index;
import io.quire.router.schema.SortKey;
import io.quire.router.schema.TableSchema;
import io.quire.router.schema.ValueOrder;
import io.quire.router.txn.Connections;
import io.quire.router.txn.Visibility;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A locking read with a LIMIT over several tables, as job queues send it. The rows of the page are
 * found without locks, then locked and checked by {@link PageLocks}, and at last fetched by their
 * keys. So no table keeps locks on rows that lost to another table's.
 *
 * @param scan in an order that goes on by the key, where that costs no sort
 * @param key the columns that tell a table's rows apart
 */
public record LockingPage(Scan scan, List<SortKey> key, LockingClause clause) implements Operator {
  /** The keys of a page are held in memory, and listed in one statement for each table. */
  static final int MOST_ROWS = 5_000;

  /** A longer page in no order is a bulk change, for which any rows will do. */
  private static final int MOST_ROWS_PUT_IN_ORDER = 100;

  /** Takes a query whose rows can be merged. */
  public static boolean isWanted(Scan scan) {
    return !scan.select().locking().isEmpty()
        && !scan.limit().equals(Limit.NONE)
        && scan.limit().count() > 0;
  }

  /** This operator if it can take the query, and otherwise one that asks each table in turn. */
  public static Operator plan(Scan written) {
    List<LockingClause> clauses = written.select().tokens().queries().locks();
    boolean skips = clauses.stream().anyMatch(LockingClause::skipLocked);
    List<Column> key = written.table().schema().rowKey();
    ShortReads reads = new ShortReads(written);
    List<Column> fixed = reads.fixedColumns(written.condition());
    if (written.order().isEmpty() && !skips && written.table().schema().isUnique(fixed)) {
      return new Merge(written);
    }
    List<SortKey> order = completed(written, key, fixed);
    String obstacle = obstacle(written, key, clauses);
    if (obstacle != null && skips && !written.order().isEmpty()) {
      throw Errors.unsupported(
          "SKIP LOCKED with ORDER BY and LIMIT over several physical tables, and " + obstacle,
          "Fix the shard key in the WHERE clause.");
    }
    boolean claims =
        clauses.get(0).mode() == LockingClause.Mode.FOR_UPDATE
            && written.limit().end() <= MOST_ROWS_PUT_IN_ORDER;
    if (obstacle != null || order.isEmpty() || (written.order().isEmpty() && !claims)) {
      return new LockingMerge(written);
    }
    // OF that names the only table leaves none to be read from a snapshot.
    Visibility visibility = written.joins().isEmpty() ? Visibility.LOCKED : written.visibility();
    return new LockingPage(
        new Scan(
            written.select(),
            written.table(),
            written.parts(),
            order,
            written.limit(),
            visibility,
            written.joins()),
        key.stream().map(column -> forEquality(written, column)).toList(),
        clauses.get(0));
  }

  /** A key's column is only compared by MySQL, so its order need not be known. */
  private static SortKey forEquality(Scan scan, Column column) {
    String sql = SqlBuilder.quoted(scan.select().alias()) + "." + SqlBuilder.quoted(column.name());
    return Objects.requireNonNullElse(
        Scan.sortKey(scan.select(), scan.table(), column, false),
        new SortKey(column, false, sql, sql, ValueOrder.BYTES));
  }

  /** What keeps the rows from being found first and locked afterwards, if anything. */
  private static @Nullable String obstacle(
      Scan scan, List<Column> key, List<LockingClause> clauses) {
    if (key.isEmpty()) {
      return "no primary key";
    }
    if (!Stream.concat(key.stream(), scan.order().stream().map(SortKey::column))
        .allMatch(KeyConditions::canWrite)) {
      return "a key or order of this type";
    }
    if (scan.limit().end() > MOST_ROWS) {
      return "more than " + MOST_ROWS + " rows";
    }
    if (new Expression(scan.select().tokens(), scan.select().from().span()).isVolatile()
        || scan.select().where().isVolatile()) {
      return "a condition such as RAND()";
    }
    if (scan.select().tokens().facts().calls("AGAINST")) {
      return "MATCH";
    }
    // The search reads the newest rows, and the query may read a joined table's from a snapshot.
    boolean chosenByOwnRows =
        scan.joins().effect() == Joins.Effect.KEEPS_ROWS
            && scan.select().where().columns().stream()
                .allMatch(
                    use ->
                        use.column().belongsTo(scan.select().alias())
                            && scan.table().schema().has(use.column().name()));
    boolean fits =
        scan.joins().isEmpty()
            || (scan.joins().effect() != Joins.Effect.REPEATS_ROWS
                && (chosenByOwnRows || scan.visibility() == Visibility.LOCKED));
    return fits && clauses.size() == 1 ? null : "this join";
  }

  /** Ties go by the key, as in an index, so that no table's rows always come last. */
  private static List<SortKey> completed(Scan scan, List<Column> key, List<Column> fixed) {
    List<SortKey> order = scan.order();
    boolean descending = !order.isEmpty() && order.get(order.size() - 1).descending();
    List<SortKey> longer =
        Stream.concat(
                order.stream(),
                key.stream()
                    .filter(
                        column -> order.stream().noneMatch(each -> each.column().equals(column)))
                    .map(column -> Scan.sortKey(scan.select(), scan.table(), column, descending))
                    .takeWhile(Objects::nonNull))
            .toList();
    TableShard part = scan.parts().get(0);
    boolean losesIndex =
        !order.isEmpty()
            && part.indexFor(order, fixed) != null
            && part.indexFor(longer, fixed) == null;
    return losesIndex ? order : longer;
  }

  @Override
  public Future<Ok> run(Execution execution, RowSink sink) {
    execution.admit(scan);
    return execution.read(
        scan,
        connections ->
            new PageLocks(this, execution, connections)
                .take()
                .compose(
                    rows ->
                        rows.isPresent()
                            ? fetch(rows.get(), connections, execution, sink)
                            : new LockingMerge(scan).runOn(connections, execution, sink)));
  }

  private Future<Ok> fetch(
      List<Candidates.Candidate> rows, Connections connections, Execution execution, RowSink sink) {
    // Even no rows have columns, which one table must describe.
    List<TableShard> parts = rows.isEmpty() ? scan.parts().subList(0, 1) : partsOf(rows);
    List<Merge.Request> requests = new ArrayList<>();
    for (TableShard part : parts) {
      SqlBuilder sql =
          byKeys(scan.selectList().add(", " + scan.orderValuesSql()), part, rows)
              .add(scan.orderSql(part) + " ")
              .add(scan.select().locking());
      Scan.Statement statement = new Scan.Statement(List.of(part), sql);
      requests.add(
          new Merge.Request(
              List.of(part), true, (result, all, reader) -> result.send(statement, all, reader)));
    }
    return new Merge(scan.over(parts)).send(requests, connections, execution, sink);
  }

  /** In the map's order. */
  static List<TableShard> partsOf(List<Candidates.Candidate> rows) {
    Map<Integer, TableShard> parts = new TreeMap<>();
    rows.forEach(row -> parts.put(row.part().position(), row.part()));
    return List.copyOf(parts.values());
  }

  /**
   * Adds FROM and WHERE for those of the rows that lie in this table and still meet the client's
   * condition. Through any other index than the key's, MySQL would lock their neighbours.
   */
  SqlBuilder byKeys(SqlBuilder sql, TableShard part, List<Candidates.Candidate> rows) {
    KeyConditions keys = byKey();
    String own =
        rows.stream()
            .filter(row -> row.part().position() == part.position())
            .map(row -> keys.at(keys.read(row.values(), 0)))
            .collect(joining(" OR "));
    List<String> names =
        key.stream().map(each -> each.column().name().toLowerCase(Locale.ROOT)).toList();
    Index index =
        part.schema().indexes().stream()
            .filter(each -> each.unique() && each.columns().equals(names))
            .findFirst()
            .orElse(null);
    return scan.from(sql, part, own.isEmpty() ? "FALSE" : "(" + own + ")", index);
  }

  /** A table's first rows, without locks. */
  SqlBuilder search(TableShard part, long rows) {
    return scan.from(selectKeys(), part, "", true).add(scan.orderSql(part) + " LIMIT " + rows);
  }

  /** Those that meet a further condition, up to the locking clause. */
  SqlBuilder range(TableShard part, String condition, long rows, @Nullable Index index) {
    SqlBuilder sql = selectKeys().add(unindexedColumn());
    return (index == null
            ? scan.from(sql, part, condition, true)
            : scan.from(sql, part, condition, index))
        .add(scan.orderSql(part) + " LIMIT " + rows + " ");
  }

  /** A secondary index that starts with a column of the client's condition, and has them all. */
  @Nullable Index indexOfCondition(TableShard part) {
    List<String> filtered =
        scan.select().where().columns().stream()
            .map(use -> use.column().name().toLowerCase(Locale.ROOT))
            .toList();
    return part.schema().indexes().stream()
        .filter(index -> !index.isPrimary() && !index.columns().isEmpty())
        .filter(
            index ->
                filtered.contains(index.columns().get(0)) && index.columns().containsAll(filtered))
        .findFirst()
        .orElse(null);
  }

  /**
   * InnoDB locks the index entry just past a range. It spares that entry's row only if it tests the
   * range itself, which MySQL does not have it do when the index holds all that is selected.
   */
  private String unindexedColumn() {
    TableSchema schema = scan.table().schema();
    return schema.columns().stream()
        .filter(
            column ->
                schema.indexes().stream()
                    .flatMap(index -> index.keys().stream())
                    .noneMatch(part -> column.isNamed(part.column())))
        .min(Comparator.comparingLong(Column::length))
        .map(
            column ->
                ", "
                    + SqlBuilder.quoted(scan.select().alias())
                    + "."
                    + SqlBuilder.quoted(column.name())
                    + " IS NULL")
        .orElse("");
  }

  /** Starts a statement whose rows {@link #candidates} takes. */
  SqlBuilder selectKeys() {
    return scan.selecting(byKey().selectSql() + ", " + byOrder().selectSql());
  }

  Candidates candidates(long most) {
    return new Candidates(scan.order(), byKey().width(), most);
  }

  String isUpTo(Candidates.Candidate last) {
    return byOrder().upTo(byOrder().read(last.values(), byKey().width()));
  }

  private KeyConditions byKey() {
    return new KeyConditions(key);
  }

  private KeyConditions byOrder() {
    return new KeyConditions(scan.order());
  }

  @Override
  public Future<ExplainNode> describe(Execution execution) {
    return Future.succeededFuture(ExplainNode.of("LockingPage " + scan.summary(), scan.parts()));
  }
}
