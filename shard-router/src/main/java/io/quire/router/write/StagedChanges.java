package io.quire.router.write;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.quire.protocol.error.Errors;
import io.quire.protocol.sql.Assignment;
import io.quire.protocol.sql.ColumnName;
import io.quire.protocol.sql.CommonTable;
import io.quire.protocol.sql.Dml;
import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.From;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.wire.Ok;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.copy.ValueCodec;
import io.quire.router.engine.Execution;
import io.quire.router.engine.Operator;
import io.quire.router.gather.Staging;
import io.quire.router.planner.PlanContext;
import io.quire.router.planner.Relation;
import io.quire.router.schema.Column;
import io.quire.router.schema.TypeKind;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * UPDATE and DELETE with joins, subqueries, or a LIMIT over several physical tables. A locking
 * query finds the keys of the rows, and any new values that come from other tables.
 */
record StagedChanges(Dml change, SingleTablePlanner batches, PlanContext context) {
  /** Longer lists of alternatives cost MySQL's optimizer more than they save. */
  private static final int KEYS_PER_STATEMENT = 200;

  private static final Column EPOCH =
      new Column("", "decimal", "decimal(20, 6)", 20, 6, null, true, "");

  /** A table whose rows change, and the columns that tell them apart over all its shards. */
  private record Changed(From.Table reference, Relation relation, List<Column> key) {}

  Operator plan() {
    PrimaryKeys.refuseUnderSafeUpdates(change, context.session().settings(), "a join or subquery");
    List<CommonTable> common = tokens().queries().commonTables();
    List<String> names =
        change.from().tables().stream()
            .map(From.Table::name)
            .filter(
                name ->
                    name != null
                        && common.stream().noneMatch(each -> each.name().equals(name.name())))
            .map(name -> requireNonNull(name).name())
            .toList();
    return plan(changed(context.relations(names)));
  }

  private Operator plan(List<Changed> tables) {
    Changed first = tables.get(0);
    List<Assignment> foreign = foreign(first);
    List<Staging.Value> staged = new ArrayList<>();
    List<String> keys = new ArrayList<>();
    for (Changed table : tables) {
      for (Column column : table.key) {
        String name =
            SqlBuilder.quoted(table.reference.alias()) + "." + SqlBuilder.quoted(column.name());
        // Local time does not tell all instants apart.
        boolean instant = column.kind() == TypeKind.TIMESTAMP;
        keys.add(instant ? ValueCodec.pattern(column).formatted(name) : name);
        staged.add(
            new Staging.Value(
                Staging.label(staged.size()),
                instant ? EPOCH : column,
                !instant && table.equals(first)));
      }
    }
    // MySQL may sort in a table of its own, which would round the values.
    boolean sortsFirst = !foreign.isEmpty() && !change.orderBy().isEmpty();
    SqlBuilder query =
        new SqlBuilder(tokens())
            .add(change.with())
            .add(" SELECT " + (sortsFirst ? labels(keys.size()) : labelled(keys)));
    for (Assignment assignment : foreign) {
      query.add(", ").add(assignment.value()).add(" AS _quire");
      Column column = first.relation.column(assignment.column().name());
      // MySQL's messages name the column, so it keeps its name if it can.
      boolean taken = staged.stream().anyMatch(value -> column.isNamed(value.name()));
      staged.add(
          new Staging.Value(taken ? Staging.label(staged.size()) : column.name(), column, true));
    }
    if (sortsFirst) {
      addSortedRows(query, first, keys, foreign);
    } else {
      addRows(query, tables, keys);
    }
    // A join may find a row more than once, and it must change only once.
    int sortedBy = change.from().tables().size() == 1 ? 0 : keys.size();
    return Staging.ofDml(
        change,
        first.relation,
        staged,
        sortedBy,
        query.build(),
        run -> new Changes(tables, foreign, run),
        context);
  }

  private static String labels(int count) {
    return IntStream.range(0, count).mapToObj(Staging::label).collect(joining(", "));
  }

  private static String labelled(List<String> keys) {
    return IntStream.range(0, keys.size())
        .mapToObj(i -> keys.get(i) + " AS " + Staging.label(i))
        .collect(joining(", "));
  }

  /** FROM, with one table's rows in their order and the columns that the values may read. */
  private void addSortedRows(
      SqlBuilder query, Changed table, List<String> keys, List<Assignment> foreign) {
    query.add(" FROM (SELECT " + labelled(keys));
    for (Column column : table.relation.schema().columns()) {
      if (foreign.stream()
          .flatMap(each -> each.value().names().stream())
          .anyMatch(use -> column.isNamed(use.column().name()))) {
        query.add(", " + SqlBuilder.quoted(column.name()));
      }
    }
    // A derived table keeps its order only if it has a LIMIT.
    query
        .add(" FROM ")
        .add(change.from().span())
        .add(" ")
        .add(change.rest())
        .add(change.limit() != null ? "" : " LIMIT " + Long.MAX_VALUE)
        .add(" FOR UPDATE) AS " + SqlBuilder.quoted(table.reference.alias()));
  }

  /** FROM and all that follows it. */
  private void addRows(SqlBuilder query, List<Changed> tables, List<String> keys) {
    query.add(" FROM ").add(change.from().span()).add(" ");
    List<From.Table> references = change.from().tables();
    if (references.size() == 1) {
      query.add(change.rest()).add(" FOR UPDATE");
      return;
    }
    if (tables.size() == 1 && tables.get(0).reference.outer()) {
      query
          .add(
              "WHERE NOT "
                  + keys.get(0)
                  + " <=> NULL AND ("
                  + (change.where().isEmpty() ? "TRUE" : ""))
          .add(change.where())
          .add(")");
    } else {
      query.add(change.rest());
    }
    query.add(" FOR UPDATE");
    List<From.Table> changed = tables.stream().map(Changed::reference).toList();
    List<From.Table> read =
        references.stream().filter(each -> each.name() != null && !changed.contains(each)).toList();
    if (!read.isEmpty() && !context.catalog().facts().isMariaDb()) {
      query.add(" OF " + aliases(changed) + " FOR SHARE OF " + aliases(read));
    }
  }

  private static String aliases(List<From.Table> references) {
    return references.stream().map(each -> SqlBuilder.quoted(each.alias())).collect(joining(", "));
  }

  private List<Changed> changed(Map<String, Relation> relations) {
    List<From.Table> references = change.from().tables();
    List<Changed> found = new ArrayList<>();
    for (From.Table reference : references) {
      TableName name = reference.name();
      Relation relation = name == null ? null : relations.get(name.name());
      if (relation != null
          && (references.size() == 1
              || change.targets().contains(reference.alias())
              || change.assignments().stream()
                  .anyMatch(each -> isOf(each.column(), reference, relation)))) {
        found.add(new Changed(reference, relation, key(relation)));
      }
    }
    if (found.isEmpty() || (found.size() > 1 && !change.deletes())) {
      throw Errors.unsupported(
          "one UPDATE that changes several tables, with a sharded one",
          "Send one for each, in a transaction.");
    }
    return found;
  }

  private static boolean isOf(ColumnName name, From.Table reference, Relation relation) {
    return name.belongsTo(reference.alias()) && relation.schema().column(name.name()) != null;
  }

  private static List<Column> key(Relation relation) {
    if (relation.isUnion()) {
      throw Errors.readOnlyUnion(relation.name());
    }
    List<Column> primary =
        PrimaryKeys.of(relation.name(), relation.schema(), "a join, a subquery or a LIMIT");
    ShardedTable table = relation.sharded();
    Stream<Column> shardKey =
        table == null
            ? Stream.of()
            : Stream.of(requireNonNull(table.placement()).keyType().column());
    return Stream.concat(primary.stream(), shardKey).distinct().toList();
  }

  /** The assignments whose values the changed row alone cannot give. */
  private List<Assignment> foreign(Changed table) {
    List<Assignment> foreign = new ArrayList<>();
    Set<String> assigned = new HashSet<>();
    for (Assignment assignment : change.assignments()) {
      Expression value = assignment.value();
      boolean own =
          value.columns().stream()
              .map(Expression.Use::column)
              .allMatch(
                  name ->
                      isOf(name, table.reference, table.relation)
                          && (name.table() != null || !change.from().merges(name.name())));
      if (value.hasSubquery() || !own || value.hasRandomSequence(table.relation.schema()::has)) {
        for (Expression.Use use : value.names()) {
          ColumnName name = use.column();
          if ((name.table() == null || name.table().equalsIgnoreCase(table.reference.alias()))
              && assigned.contains(name.name().toLowerCase(Locale.ROOT))) {
            throw Errors.unsupported(
                "a value that reads another table or calls RAND(seed), and names "
                    + name.name()
                    + ", which the same UPDATE has set",
                "Qualify that name, or set it last.");
          }
        }
        foreign.add(assignment);
      }
      assigned.add(assignment.column().name().toLowerCase(Locale.ROOT));
    }
    return foreign;
  }

  private Tokens tokens() {
    return change.tokens();
  }

  /** The staged rows as statements on their keys. */
  private final class Changes implements Staging.Batches {
    private final List<Changed> tables;
    private final List<Assignment> foreign;
    private final Execution run;
    private final WriteTotals totals = new WriteTotals(change.ignore());
    private List<String> latest = List.of();

    Changes(List<Changed> tables, List<Assignment> foreign, Execution run) {
      this.tables = tables;
      this.foreign = foreign;
      this.run = run;
    }

    @Override
    public Future<?> write(List<List<String>> rows) {
      int width = tables.stream().mapToInt(table -> table.key.size()).sum();
      List<List<List<String>>> groups = new ArrayList<>();
      for (List<String> row : rows) {
        if (!row.subList(0, width).equals(latest)) {
          latest = row.subList(0, width);
          List<List<String>> open = groups.isEmpty() ? List.of() : groups.get(groups.size() - 1);
          if (open.isEmpty()
              || open.size() == KEYS_PER_STATEMENT
              || !open.get(0).subList(width, row.size()).equals(row.subList(width, row.size()))) {
            groups.add(new ArrayList<>());
          }
          groups.get(groups.size() - 1).add(row);
        }
      }
      return Steps.inTurn(
          groups, group -> Steps.inTurn(tables, table -> send(table, group, width)));
    }

    private Future<?> send(Changed table, List<List<String>> rows, int width) {
      int first =
          tables.subList(0, tables.indexOf(table)).stream().mapToInt(each -> each.key.size()).sum();
      SqlBuilder sql =
          new SqlBuilder(tokens())
              .add(change.deletes() ? "DELETE " : "UPDATE ")
              .add(change.ignore() ? "IGNORE " : "");
      boolean aliased = !change.deletes() || change.from().tables().size() == 1;
      sql.add(change.deletes() ? "FROM " : "")
          .add(aliased ? table.reference.named() : requireNonNull(table.reference.name()).span());
      String separator = " SET ";
      for (Assignment assignment : change.assignments()) {
        sql.add(separator + SqlBuilder.quoted(assignment.column().name()) + " = ");
        separator = ", ";
        int staged = foreign.indexOf(assignment);
        sql.add(staged < 0 ? "" : rows.get(0).get(width + staged))
            .add(staged < 0 ? assignment.value().span() : Span.EMPTY);
      }
      sql.add(
          rows.stream()
              .map(row -> condition(table.key, row.subList(first, width)))
              .collect(joining(" OR ", " WHERE ", " ")));
      // The order can decide whether a unique or foreign key is broken on the way.
      sql.add(change.orderBy().hasQuery() ? Span.EMPTY : change.orderBy().span());
      return new BatchWriter(batches, context.planner(), run, run.settings())
          .write(table.relation.name(), sql.build(), tokens().dialect())
          .onSuccess(totals::addChange);
    }

    private static String condition(List<Column> key, List<String> values) {
      return IntStream.range(0, key.size())
          .mapToObj(i -> PrimaryKeys.equality(key.get(i), values.get(i)))
          .collect(joining(" AND "));
    }

    @Override
    public Ok reply(Ok staged) {
      return totals.addWarnings(staged.warnings()).ofChange(change.deletes());
    }
  }
}
