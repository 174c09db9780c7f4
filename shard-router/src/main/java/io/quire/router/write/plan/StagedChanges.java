package io.quire.router.write.plan;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.quire.protocol.error.Errors;
import io.quire.protocol.sql.Assignment;
import io.quire.protocol.sql.Call;
import io.quire.protocol.sql.ColumnName;
import io.quire.protocol.sql.CommonTable;
import io.quire.protocol.sql.Dml;
import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.From;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.Tokens;
import io.quire.router.copy.ValueCodec;
import io.quire.router.engine.Execution;
import io.quire.router.engine.Operator;
import io.quire.router.gather.Staging;
import io.quire.router.planner.PlanContext;
import io.quire.router.schema.Column;
import io.quire.router.schema.TypeKind;
import io.quire.router.write.PrimaryKeys;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * UPDATE and DELETE with joins, subqueries, or a LIMIT over several physical tables. A locking
 * query finds the keys of the rows, and any new values that come from other tables.
 */
record StagedChanges(Dml change, SingleTableWritePlanner batches, PlanContext context) {
  private static final Column EPOCH =
      new Column("", "decimal", "decimal(20, 6)", 20, 6, null, true, "");

  private static final Column TRUTH = new Column("", "int", "int", 10, 0, null, true, "");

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
    return plan(ChangedTable.of(change, context.relations(names), context));
  }

  private Operator plan(List<ChangedTable> tables) {
    boolean joins = change.from().tables().size() > 1;
    List<Staging.Value> staged = new ArrayList<>();
    List<String> keys = new ArrayList<>();
    List<ChangeWriter.Layout> layouts = new ArrayList<>();
    List<List<Staging.Value>> passes = new ArrayList<>();
    SqlBuilder query = new SqlBuilder(tokens()).add(change.with());
    // MySQL may sort in a table of its own, which would round the values.
    boolean sortsFirst = !change.orderBy().isEmpty() && !foreign(tables.get(0), tables).isEmpty();
    boolean direct = LimitedChange.suits(change, tables.get(0));
    for (ChangedTable table : tables) {
      boolean first = table.equals(tables.get(0));
      boolean numbered = joins && table.keyless();
      int start = staged.size();
      for (Column column : numbered ? withRowNumber(table.key()) : table.key()) {
        String name =
            SqlBuilder.quoted(table.reference().alias()) + "." + SqlBuilder.quoted(column.name());
        // Local time does not tell all instants apart.
        boolean instant = column.kind() == TypeKind.TIMESTAMP;
        String sql = instant || direct ? ValueCodec.pattern(column).formatted(name) : name;
        String label = select(sql, query, keys, staged.size(), sortsFirst);
        staged.add(value(label, instant ? EPOCH : column, first));
      }
      for (Column column : table.outsideIndexes()) {
        String sql =
            "("
                + SqlBuilder.quoted(table.reference().alias())
                + "."
                + SqlBuilder.quoted(column.name())
                + " IS NULL)";
        staged.add(value(select(sql, query, keys, staged.size(), sortsFirst), TRUTH, false));
      }
      int valueStart = staged.size();
      // A join may find a row more than once, and it must change only once.
      passes.add(
          List.copyOf(staged.subList(start, !joins ? start : numbered ? start + 1 : valueStart)));
      List<Assignment> foreign = foreign(table, tables);
      for (Assignment assignment : foreign) {
        query.add(", ").add(assignment.value()).add(" AS _quire");
        Column column = table.relation().column(assignment.column().name());
        // MySQL's messages name the column, so it keeps its name if it can.
        boolean taken = staged.stream().anyMatch(value -> column.isNamed(value.name()));
        staged.add(value(taken ? Staging.label(staged.size()) : column.name(), column, first));
      }
      layouts.add(
          new ChangeWriter.Layout(table, foreign, start, numbered ? start + 1 : start, valueStart));
    }
    refuseIdOutsideOwnValues(layouts);
    if (sortsFirst) {
      addSortedRows(query, tables.get(0), keys, layouts.get(0).foreign());
    } else {
      addRows(query, tables, keys);
    }
    Function<Execution, Staging.Batches> writer =
        run -> new ChangeWriter(change, layouts, batches, context.planner(), run);
    if (direct) {
      return new LimitedChange(
          change,
          query.fragment(),
          staged.stream().map(Staging.Value::type).toList(),
          writer,
          context.planner());
    }
    return Staging.ofDml(
        change, tables.get(0).relation(), staged, passes, query.build(), writer, context);
  }

  /** Adds to the select list what the changed row alone gives, and gives its label. */
  private static String select(
      String sql, SqlBuilder query, List<String> keys, int place, boolean sortsFirst) {
    String label = Staging.label(place);
    keys.add(sql);
    query.add(place == 0 ? " SELECT " : ", ").add(sortsFirst ? label : sql + " AS " + label);
    return label;
  }

  private static List<Column> withRowNumber(List<Column> key) {
    return Stream.concat(Stream.of(Staging.ROW_NUMBER), key.stream()).toList();
  }

  /** MySQL shows some characters of an ENUM as "?", and can copy only the first table's. */
  private static Staging.Value value(String name, Column type, boolean ofFirstTable) {
    if (!ofFirstTable && type.columnType().contains("?")) {
      throw Errors.unsupported(
          "an ENUM or SET with \"?\" or emoji among its values in the second table that a write changes",
          "Change one table at a time.");
    }
    return new Staging.Value(name, type, ofFirstTable);
  }

  /** Anywhere else it would be called for other rows than one MySQL calls it for. */
  private void refuseIdOutsideOwnValues(List<ChangeWriter.Layout> layouts) {
    List<Span> own =
        change.assignments().stream()
            .filter(each -> layouts.stream().noneMatch(layout -> layout.foreign().contains(each)))
            .map(each -> each.value().span())
            .toList();
    if (tokens()
        .facts()
        .hasCall(
            call ->
                call.name().equals("LAST_INSERT_ID")
                    && own.stream().noneMatch(value -> value.contains(call.span())))) {
      throw Errors.unsupported(
          "LAST_INSERT_ID(value) over several physical tables, other than in a value that SET computes from its own row");
    }
  }

  private static String labelled(List<String> keys) {
    return IntStream.range(0, keys.size())
        .mapToObj(i -> keys.get(i) + " AS " + Staging.label(i))
        .collect(joining(", "));
  }

  /** FROM, with one table's rows in their order and the columns that the values may read. */
  private void addSortedRows(
      SqlBuilder query, ChangedTable table, List<String> keys, List<Assignment> foreign) {
    query.add(" FROM (SELECT " + labelled(keys));
    for (Column column : table.relation().schema().columns()) {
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
        .add(" FOR UPDATE) AS " + SqlBuilder.quoted(table.reference().alias()));
  }

  /** FROM and all that follows it. */
  private void addRows(SqlBuilder query, List<ChangedTable> tables, List<String> keys) {
    query.add(" FROM ").add(change.from().span()).add(" ");
    List<From.Table> references = change.from().tables();
    if (references.size() == 1) {
      query.add(change.rest()).add(" FOR UPDATE");
      return;
    }
    if (tables.size() == 1 && tables.get(0).reference().outer()) {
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
    List<From.Table> changed = tables.stream().map(ChangedTable::reference).toList();
    List<From.Table> read =
        references.stream().filter(each -> each.name() != null && !changed.contains(each)).toList();
    if (!read.isEmpty() && !context.catalog().facts().isMariaDb()) {
      query.add(" OF " + aliases(changed) + " FOR SHARE OF " + aliases(read));
    }
  }

  private static String aliases(List<From.Table> references) {
    return references.stream().map(each -> SqlBuilder.quoted(each.alias())).collect(joining(", "));
  }

  /** The assignments whose values the changed row alone cannot give. */
  private List<Assignment> foreign(ChangedTable table, List<ChangedTable> all) {
    List<ChangedTable> others = all.stream().filter(each -> !each.equals(table)).toList();
    // Its row may have changed under the other alias by the time that it is written.
    boolean twice = others.stream().anyMatch(other -> isSameTable(other, table));
    if (twice
        && (table.keyless()
            ? !change.deletes() || tokens().facts().hasCall(Call::isVolatile)
            : table.key().stream().anyMatch(table::sets))) {
      throw Errors.unsupported(
          "changing "
              + table.relation().name()
              + " under two aliases, unless a primary key and the shard key stay as they are");
    }
    List<Assignment> foreign = new ArrayList<>();
    Set<String> assigned = new HashSet<>();
    for (Assignment assignment : table.assignments()) {
      Expression value = assignment.value();
      boolean own =
          value.columns().stream()
              .map(Expression.Use::column)
              .allMatch(
                  name ->
                      !twice
                          && table.has(name)
                          && (name.table() != null || !change.from().merges(name.name())));
      if (value.hasSubquery() || !own || value.hasRandomSequence(table.relation().schema()::has)) {
        value.names().forEach(use -> refuseIfSet(use.column(), table, assigned, others));
        foreign.add(assignment);
      }
      assigned.add(assignment.column().name().toLowerCase(Locale.ROOT));
    }
    return foreign;
  }

  /**
   * A staged value sees only old rows. MySQL may show it new ones, according to its join order,
   * except between two aliases of one table.
   */
  private static void refuseIfSet(
      ColumnName name, ChangedTable table, Set<String> assigned, List<ChangedTable> others) {
    if ((name.table() == null || name.table().equalsIgnoreCase(table.reference().alias()))
        && assigned.contains(name.name().toLowerCase(Locale.ROOT))) {
      throw Errors.unsupported(
          "a value that reads another table or calls RAND(seed), and names "
              + name.name()
              + ", which the same UPDATE has set",
          "Qualify that name, or set it last.");
    }
    if (others.stream().anyMatch(other -> !isSameTable(other, table) && other.changes(name))) {
      throw Errors.unsupported(
          "a value that reads "
              + name.name()
              + " of another table while the same UPDATE changes it",
          "Send an UPDATE for each table, in a transaction.");
    }
  }

  private static boolean isSameTable(ChangedTable one, ChangedTable other) {
    return one.relation().name().equals(other.relation().name());
  }

  private Tokens tokens() {
    return change.tokens();
  }
}
