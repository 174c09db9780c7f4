package io.quire.router.gather;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.quire.protocol.error.Errors;
import io.quire.protocol.sql.Assignment;
import io.quire.protocol.sql.ColumnName;
import io.quire.protocol.sql.CommonTable;
import io.quire.protocol.sql.Dml;
import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.Expressions;
import io.quire.protocol.sql.From;
import io.quire.protocol.sql.Lexer;
import io.quire.protocol.sql.QueryBlock;
import io.quire.protocol.sql.Seeds;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.wire.Ok;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.copy.ValueCodec;
import io.quire.router.engine.Execution;
import io.quire.router.engine.Operator;
import io.quire.router.planner.Planner;
import io.quire.router.planner.Relation;
import io.quire.router.schema.Column;
import io.quire.router.schema.Index;
import io.quire.router.schema.TypeKind;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * UPDATE and DELETE with joins, subqueries, or a LIMIT over several physical tables. A locking
 * query finds the keys of the rows, and any new values that come from other tables.
 */
record StagedChanges(Planner planner, Dml change, Execution execution) {
  /** Longer lists of alternatives cost MySQL's optimizer more than they save. */
  private static final int KEYS_PER_STATEMENT = 200;

  private static final Column EPOCH =
      new Column("", "decimal", "decimal(20, 6)", 20, 6, null, true, "");

  /** A table whose rows change, and the columns that tell them apart over all its shards. */
  private record Changed(From.Table reference, Relation relation, List<Column> key) {}

  Future<Operator> plan() {
    execution.stopClock();
    String safe = Objects.toString(execution.settings().variables().get("sql_safe_updates"));
    if (safe.matches("1|ON") && !tokens().is(tokens().size() - 2, "LIMIT")) {
      throw Errors.unsupported(
          "a join or subquery in an UPDATE or DELETE under sql_safe_updates",
          "Turn that off for it.");
    }
    List<String> names =
        change.from().tables().stream()
            .map(From.Table::name)
            .filter(
                name ->
                    name != null
                        && CommonTable.in(tokens()).stream()
                            .noneMatch(each -> each.name().equals(name.name())))
            .map(name -> requireNonNull(name).name())
            .toList();
    return new GatherSteps(planner, execution)
        .relations(names)
        .compose(relations -> plan(changed(relations)));
  }

  private Future<Operator> plan(List<Changed> tables) {
    Changed first = tables.get(0);
    List<Assignment> foreign = foreign(first);
    List<TempTable.Slot> staged = new ArrayList<>();
    List<String> keys = new ArrayList<>();
    for (Changed table : tables) {
      for (Column column : table.key) {
        keys.add(exact(column, SqlBuilder.quoted(table.reference.alias()) + "."));
        boolean instant = column.kind() == TypeKind.TIMESTAMP;
        staged.add(
            Staging.slot(
                TempTable.hidden(Source.label(staged.size()), instant ? EPOCH : column),
                instant || !table.equals(first) ? null : column));
      }
    }
    // MySQL may sort in a table of its own, which would round the values.
    boolean sortsFirst = !foreign.isEmpty() && !change.orderBy().isEmpty();
    SqlBuilder query =
        new SqlBuilder(tokens())
            .add(new Span(0, change.verb()))
            .add(" SELECT " + (sortsFirst ? labels(keys.size()) : labelled(keys)));
    for (Assignment assignment : foreign) {
      query.add(", ").add(assignment.value()).add(" AS _quire");
      Column column = first.relation.column(assignment.column().name());
      // MySQL's messages name the column, so it keeps its name if it can.
      boolean taken = staged.stream().anyMatch(slot -> slot.column().isNamed(column.name()));
      staged.add(
          Staging.slot(
              TempTable.hidden(taken ? Source.label(staged.size()) : column.name(), column),
              column));
    }
    if (sortsFirst) {
      addSortedRows(query, first, keys, foreign);
    } else {
      addRows(query, tables, keys);
    }
    TempTable tempTable = Staging.tempTable(first.relation, staged);
    // A join may find a row more than once, and it must change only once.
    List<Column> order =
        change.from().tables().size() == 1
            ? List.of()
            : tempTable.columns().subList(0, keys.size());
    SqlBuilder sql =
        new SqlBuilder(tokens())
            .add(
                "INSERT "
                    + (change.ignore() ? "IGNORE " : "")
                    + "INTO "
                    + Staging.TABLE
                    + " ("
                    + TempTable.names(tempTable.columns())
                    + ") ")
            .add(query.build());
    return Staging.source(
            Lexer.lex(sql.build(), tokens().dialect()),
            StagedChanges::keepingAggregatesInside,
            new GatherSteps(planner, execution))
        .map(
            gather ->
                new Staging(
                    change.assignments().isEmpty() ? "Delete" : "Update",
                    gather,
                    tempTable,
                    order,
                    run -> new Changes(tables, foreign, run)));
  }

  /**
   * An UPDATE has no aggregates, so a subquery computes even those of outer columns. The query that
   * stands for the UPDATE would compute them itself.
   */
  private static Map<Span, String> keepingAggregatesInside(Binder binder) {
    for (QueryBlock block : binder.blocks()) {
      boolean own = block.items().get(0).label().equals(Source.label(0));
      if (own && binder.mayAggregateFromResults(block)) {
        throw Errors.unsupported(
            "a subquery's aggregate of the changed table's columns, in SET or ORDER BY",
            "Aggregate the subquery's own columns, and qualify them.");
      }
    }
    return Map.of();
  }

  private static String labels(int count) {
    return IntStream.range(0, count).mapToObj(Source::label).collect(joining(", "));
  }

  private static String labelled(List<String> keys) {
    return IntStream.range(0, keys.size())
        .mapToObj(i -> keys.get(i) + " AS " + Source.label(i))
        .collect(joining(", "));
  }

  /** FROM, with one table's rows in their order and the columns that the values may read. */
  private void addSortedRows(
      SqlBuilder query, Changed table, List<String> keys, List<Assignment> foreign) {
    query.add(" FROM (SELECT " + labelled(keys));
    for (Column column : table.relation.schema().columns()) {
      if (foreign.stream()
          .flatMapToInt(each -> IntStream.range(each.value().from(), each.value().to()))
          .anyMatch(i -> tokens().isName(i) && column.isNamed(tokens().name(i)))) {
        query.add(", " + SqlBuilder.quoted(column.name()));
      }
    }
    // A derived table keeps its order only if it has a LIMIT.
    boolean limited = change.orderBy().to() < tokens().size();
    query
        .add(" FROM ")
        .add(change.from().span())
        .add(" ")
        .add(change.rest())
        .add(limited ? "" : " LIMIT " + Long.MAX_VALUE)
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
    Span rest = change.rest();
    if (tables.size() == 1 && tables.get(0).reference.outer()) {
      query
          .add("WHERE NOT " + keys.get(0) + " <=> NULL AND (" + (rest.isEmpty() ? "TRUE" : ""))
          .add(new Span(rest.from() + 1, rest.to()))
          .add(")");
    } else {
      query.add(rest);
    }
    query.add(" FOR UPDATE");
    List<From.Table> changed = tables.stream().map(Changed::reference).toList();
    List<From.Table> read =
        references.stream().filter(each -> each.name() != null && !changed.contains(each)).toList();
    if (!read.isEmpty() && !execution.catalog().facts().isMariaDb()) {
      query.add(" OF " + aliases(changed) + " FOR SHARE OF " + aliases(read));
    }
  }

  private static String aliases(List<From.Table> references) {
    return references.stream().map(each -> SqlBuilder.quoted(each.alias())).collect(joining(", "));
  }

  /** A key column in a form that tells all its values apart, as local time does not. */
  private static String exact(Column column, String prefix) {
    String name = prefix + SqlBuilder.quoted(column.name());
    return column.kind() == TypeKind.TIMESTAMP ? ValueCodec.pattern(column).formatted(name) : name;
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
    if (found.isEmpty() || (found.size() > 1 && !change.assignments().isEmpty())) {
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
    Index primary =
        relation.schema().indexes().stream()
            .filter(index -> index.isPrimary() && index.unique())
            .findFirst()
            .orElse(null);
    if (primary == null) {
      throw Errors.unsupported(
          "UPDATE or DELETE with a join, a subquery or a LIMIT on "
              + relation.name()
              + ", which has no primary key of whole columns");
    }
    ShardedTable table = relation.sharded();
    Stream<Column> shardKey =
        table == null
            ? Stream.of()
            : Stream.of(requireNonNull(table.placement()).keyType().column());
    return Stream.concat(primary.columns().stream().map(relation::column), shardKey)
        .distinct()
        .toList();
  }

  /** The assignments whose values the changed row alone cannot give. */
  private List<Assignment> foreign(Changed table) {
    List<Assignment> foreign = new ArrayList<>();
    Set<String> assigned = new HashSet<>();
    for (Assignment assignment : change.assignments()) {
      Span value = assignment.value();
      boolean own =
          Expressions.uses(tokens(), value).stream()
              .map(Expression.Use::column)
              .allMatch(
                  name ->
                      isOf(name, table.reference, table.relation)
                          && (name.table() != null || !change.from().merges(name.name())));
      if (holdsQuery(value) || !own || Seeds.in(tokens(), value, table.relation.schema()::has)) {
        for (int i = value.from(); i < value.to(); i++) {
          boolean qualifiedOtherwise =
              tokens().is(i - 1, ".")
                  && !tokens().name(i - 2).equalsIgnoreCase(table.reference.alias());
          if (tokens().isName(i)
              && !qualifiedOtherwise
              && assigned.contains(tokens().name(i).toLowerCase(Locale.ROOT))) {
            throw Errors.unsupported(
                "a value that reads another table or calls RAND(seed), and names "
                    + tokens().name(i)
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

  private boolean holdsQuery(Span span) {
    return IntStream.range(span.from(), span.to()).anyMatch(i -> tokens().is(i, "SELECT"));
  }

  private Tokens tokens() {
    return change.tokens();
  }

  /** The staged rows as statements on their keys. */
  private final class Changes implements Staging.Batches {
    private final List<Changed> tables;
    private final List<Assignment> foreign;
    private final Execution run;
    private final List<Ok> replies = new ArrayList<>();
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
              .add(change.assignments().isEmpty() ? "DELETE " : "UPDATE ")
              .add(change.ignore() ? "IGNORE " : "");
      boolean aliased = !change.assignments().isEmpty() || change.from().tables().size() == 1;
      sql.add(change.assignments().isEmpty() ? "FROM " : "")
          .add(aliased ? table.reference.named() : requireNonNull(table.reference.name()).span());
      String separator = " SET ";
      for (Assignment assignment : change.assignments()) {
        sql.add(separator + SqlBuilder.quoted(assignment.column().name()) + " = ");
        separator = ", ";
        int staged = foreign.indexOf(assignment);
        sql.add(staged < 0 ? "" : rows.get(0).get(width + staged))
            .add(staged < 0 ? assignment.value() : Span.EMPTY);
      }
      sql.add(
          rows.stream()
              .map(row -> condition(table.key, row.subList(first, width)))
              .collect(joining(" OR ", " WHERE ", " ")));
      // The order can decide whether a unique or foreign key is broken on the way.
      sql.add(holdsQuery(change.orderBy()) ? Span.EMPTY : change.orderBy());
      return new Target(planner, table.relation, run, replies).send(sql, tokens().dialect(), null);
    }

    private static String condition(List<Column> key, List<String> values) {
      return IntStream.range(0, key.size())
          .mapToObj(i -> equality(key.get(i), values.get(i)))
          .collect(joining(" AND "));
    }

    private static String equality(Column column, String value) {
      String exact = exact(column, "") + (value.equals("NULL") ? " <=> " : " = ") + value;
      if (column.kind() != TypeKind.TIMESTAMP
          || value.equals("NULL")
          || new BigDecimal(value).signum() == 0) {
        return exact;
      }
      // An index takes only local time, of which a day either way is sure to hold the instant.
      return "%1$s AND %2$s BETWEEN FROM_UNIXTIME(%3$s) - INTERVAL 1 DAY AND FROM_UNIXTIME(%3$s) + INTERVAL 1 DAY"
          .formatted(exact, SqlBuilder.quoted(column.name()), value);
    }

    @Override
    public Ok reply(Ok staged) {
      Ok total = replies.isEmpty() ? Ok.NOTHING : replies.get(0);
      int warnings = total.warnings() + staged.warnings();
      String info =
          change.assignments().isEmpty()
              ? ""
              : (total.info().isEmpty() ? "Rows matched: 0  Changed: 0  Warnings: 0" : total.info())
                  .replaceFirst("\\d+$", Integer.toString(warnings));
      return new Ok(total.affectedRows(), 0, 0, warnings, info);
    }
  }
}
