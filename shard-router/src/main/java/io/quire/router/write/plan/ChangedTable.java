package io.quire.router.write.plan;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.quire.protocol.error.Errors;
import io.quire.protocol.sql.Assignment;
import io.quire.protocol.sql.ColumnName;
import io.quire.protocol.sql.Dml;
import io.quire.protocol.sql.From;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.TableName;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.copy.ValueCodec;
import io.quire.router.engine.Execution;
import io.quire.router.planner.Input;
import io.quire.router.planner.PlanContext;
import io.quire.router.planner.Relation;
import io.quire.router.schema.Collation;
import io.quire.router.schema.Column;
import io.quire.router.schema.Index;
import io.quire.router.schema.TableSchema;
import io.quire.router.schema.TypeKind;
import io.quire.router.txn.Settings;
import io.quire.router.write.PrimaryKeys;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A table whose rows a staged UPDATE or DELETE changes.
 *
 * @param key the columns by which its rows are written. They tell them apart over all its shards,
 *     unless it is keyless: they are then all that it has, and equal rows stand for each other.
 * @param assignments those to its columns
 */
record ChangedTable(
    From.Table reference,
    Relation relation,
    List<Column> key,
    boolean keyless,
    List<Assignment> assignments) {

  /** SHOW COLUMNS does not tell a view from a table. */
  private record IsView(String name) implements Input<Boolean> {
    @Override
    public Future<Boolean> fetch(Execution execution) {
      byte[] sql = ("SHOW CREATE TABLE " + SqlBuilder.quoted(name)).getBytes(UTF_8);
      Settings settings = execution.settings();
      return execution
          .transactions()
          .reads()
          .onDictionary(
              settings.with(
                  settings
                      .variables()
                      .without("sql_select_limit")
                      .with("character_set_client", "utf8mb4")),
              execution.resources().mayBeTemporary(name),
              home -> home.rows(sql))
          .map(rows -> rows.get(0).size() > 2);
    }
  }

  /** In the order of the statement's tables. */
  static List<ChangedTable> of(Dml change, Map<String, Relation> relations, PlanContext context) {
    List<From.Table> references = change.from().tables();
    List<ChangedTable> found = new ArrayList<>();
    for (From.Table reference : references) {
      TableName name = reference.name();
      Relation relation = name == null ? null : relations.get(name.name());
      if (relation != null) {
        List<Assignment> own =
            change.assignments().stream()
                .filter(each -> references.size() == 1 || isOf(each.column(), reference, relation))
                .toList();
        if (references.size() == 1
            || change.targets().contains(reference.alias())
            || !own.isEmpty()) {
          found.add(of(reference, relation, own, context));
        }
      }
    }
    if (found.isEmpty()
        || found.stream().mapToInt(each -> each.assignments.size()).sum()
            != change.assignments().size()) {
      throw Errors.unsupported(
          "a joined write that does not say which of its tables it changes",
          "Qualify the columns that it sets.");
    }
    return found;
  }

  private static ChangedTable of(
      From.Table reference, Relation relation, List<Assignment> assignments, PlanContext context) {
    if (relation.isUnion()) {
      throw Errors.readOnlyUnion(relation.name());
    }
    List<Column> key = relation.schema().rowKey();
    if (key.isEmpty()) {
      if (!context.catalog().isMapped(relation.name())
          && context.require(new IsView(relation.name()))) {
        throw Errors.unsupported(
            "changing the view " + relation.name() + " in a statement on a sharded table",
            "Name its table.");
      }
      List<Column> stored =
          relation.schema().columns().stream().filter(column -> !column.isGenerated()).toList();
      return new ChangedTable(reference, relation, stored, true, assignments);
    }
    ShardedTable table = relation.sharded();
    Stream<Column> shardKey =
        table == null
            ? Stream.of()
            : Stream.of(requireNonNull(table.placement()).keyType().column());
    return new ChangedTable(
        reference,
        relation,
        Stream.concat(key.stream(), shardKey).distinct().toList(),
        false,
        assignments);
  }

  private static boolean isOf(ColumnName name, From.Table reference, Relation relation) {
    return name.belongsTo(reference.alias()) && relation.schema().has(name.name());
  }

  boolean has(ColumnName name) {
    return isOf(name, reference, relation);
  }

  boolean sets(Column column) {
    return assignments.stream().anyMatch(each -> column.isNamed(each.column().name()));
  }

  /** Whether a name may mean one of its columns that the statement changes. */
  boolean changes(ColumnName name) {
    return has(name)
        && (sets(relation.column(name.name())) || relation.column(name.name()).changesByItself());
  }

  /**
   * The first column of its key, if that is an integer which tells a physical table's rows apart.
   */
  @Nullable Column listedKey() {
    List<Column> own = relation.schema().rowKey();
    return own.size() == 1 && own.get(0).kind() == TypeKind.INTEGER ? own.get(0) : null;
  }

  /**
   * Columns that a query for its key must read too, so that no secondary index has all that it
   * reads: see {@link LockingCount}.
   */
  List<Column> outsideIndexes() {
    TableSchema schema = relation.schema();
    List<Column> found = new ArrayList<>();
    for (Index index : schema.indexes()) {
      Predicate<Column> outside =
          column ->
              schema.primaryKey().stream().noneMatch(column::isNamed)
                  && index.keys().stream().noneMatch(part -> column.isNamed(part.column()));
      if (!index.isPrimary() && Stream.concat(key.stream(), found.stream()).noneMatch(outside)) {
        schema.columns().stream()
            .filter(outside.and(column -> !column.isGenerated() && column.kind() != TypeKind.OTHER))
            .min(Comparator.comparingLong(Column::length))
            .ifPresent(found::add);
      }
    }
    return found;
  }

  /** That a row has these values of its key. */
  String condition(List<String> values) {
    return IntStream.range(0, key.size())
        .mapToObj(
            i ->
                keyless
                    ? sameness(key.get(i), values.get(i))
                    : PrimaryKeys.equality(key.get(i), values.get(i)))
        .collect(joining(" AND "));
  }

  /** Values that compare as equal, such as 'a' and 'A', may be of different rows. */
  private static String sameness(Column column, String value) {
    String equality = PrimaryKeys.equality(column, value);
    Collation collation = column.collation();
    if (value.equals("NULL")) {
      return equality;
    }
    // MySQL rounds what is compared with a FLOAT(M, D).
    if (column.kind() == TypeKind.FLOATING) {
      return ValueCodec.selectSql(column) + " = " + value;
    }
    if (column.kind() == TypeKind.TEXT && collation != null) {
      return equality
          + " AND "
          + bytesOf(SqlBuilder.quoted(column.name()))
          + " = "
          + bytesOf("CONVERT(" + value + " USING " + collation.characterSet() + ")");
    }
    return column.dataType().equals("json")
        ? bytesOf(SqlBuilder.quoted(column.name())) + " = " + bytesOf(value)
        : equality;
  }

  private static String bytesOf(String sql) {
    return "CAST(" + sql + " AS BINARY)";
  }
}
