package io.quire.router.gather;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.quire.protocol.error.Errors;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.Assignment;
import io.quire.protocol.sql.Cursor;
import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.Expressions;
import io.quire.protocol.sql.Fragment;
import io.quire.protocol.sql.Insert;
import io.quire.protocol.sql.Lexer;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.sql.Words;
import io.quire.protocol.wire.ColumnDefinition;
import io.quire.protocol.wire.ColumnType;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.TextRow;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.engine.Execution;
import io.quire.router.engine.Operator;
import io.quire.router.engine.WriteResultMerger;
import io.quire.router.planner.BulkIds;
import io.quire.router.planner.Planner;
import io.quire.router.planner.PushdownWrites;
import io.quire.router.planner.Relation;
import io.quire.router.schema.Column;
import io.quire.router.schema.TypeKind;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** INSERT and REPLACE of a query's rows, or of values that hold subqueries. */
record StagedInserts(Planner planner, Tokens tokens, Execution execution) {
  private static final Set<String> OPTIONS = Words.of("LOW_PRIORITY DELAYED HIGH_PRIORITY IGNORE");
  private static final Set<String> QUERIES = Words.of("SELECT WITH TABLE VALUES");

  /**
   * The statement in its parts.
   *
   * @param columns empty for all
   * @param rows the query, or VALUES with its rows
   * @param tail the row alias and ON DUPLICATE KEY UPDATE
   */
  private record Parts(
      boolean ignore,
      TableName table,
      List<String> columns,
      Fragment rows,
      boolean query,
      Span tail) {}

  Future<Operator> plan() {
    Parts parts = parse();
    execution.stopClock();
    return requireSelfContained(parts)
        .compose(
            ignored -> new GatherSteps(planner, execution).relations(List.of(parts.table.name())))
        .compose(found -> plan(parts, requireNonNull(found.get(parts.table.name()))));
  }

  /** Values are computed apart from their table, so they cannot read its columns or defaults. */
  private Future<?> requireSelfContained(Parts parts) {
    if (parts.query) {
      return Future.succeededFuture();
    }
    Insert insert = Insert.parse(tokens);
    SqlBuilder values = new SqlBuilder(tokens).add("DO 0");
    IntStream.range(0, insert.rows().size())
        .forEach(row -> insert.values(row).forEach(value -> values.add(", ").add(value)));
    return new GatherSteps(planner, execution)
        .validate(values.build())
        .recover(
            failure ->
                Future.failedFuture(
                    SqlError.is(failure, SqlError.SYNTAX, SqlError.UNKNOWN_COLUMN)
                        ? Errors.unsupported(
                            "DEFAULT or the row's own columns beside a subquery in an INSERT",
                            "Give their values.")
                        : failure));
  }

  private Future<Operator> plan(Parts parts, Relation relation) {
    if (relation.isUnion()) {
      throw Errors.readOnlyUnion(relation.name());
    }
    List<Column> columns =
        (parts.columns.isEmpty()
                ? relation.schema().visibleColumns().stream()
                : parts.columns.stream().map(relation::column))
            // An id that is NULL or 0 stays so, to be generated when its row is inserted.
            .map(column -> column.isAutoIncrement() ? TempTable.nullable(column) : column)
            .toList();
    String names = " (" + TempTable.names(columns) + ") ";
    SqlBuilder staged =
        new SqlBuilder(tokens)
            .add("INSERT " + (parts.ignore ? "IGNORE " : "") + "INTO " + Staging.TABLE + names)
            .add(parts.rows);
    GatherSteps gathers = new GatherSteps(planner, execution);
    return tail(parts, relation, columns, gathers)
        .compose(
            tail ->
                Staging.source(
                        Lexer.lex(staged.build(), tokens.dialect()),
                        binder ->
                            parts.query
                                ? new InsertSelectRounding(binder).edits(relation.name())
                                : Map.of(),
                        gathers)
                    .map(
                        gather ->
                            new Staging(
                                "Insert",
                                gather,
                                Staging.tempTable(
                                    relation,
                                    columns.stream()
                                        .map(column -> Staging.slot(column, column))
                                        .toList()),
                                List.of(),
                                run -> new Inserts(parts, relation, names, tail, run))));
  }

  private Parts parse() {
    Cursor in = new Cursor(tokens, 1);
    boolean ignore = in.acceptAny(OPTIONS).contains("IGNORE");
    in.accept("INTO");
    TableName table = in.tableName();
    List<String> columns = new ArrayList<>();
    if (in.sees("(")
        && !QUERIES.contains(tokens.keyword(in.at() + 1))
        && !tokens.is(in.at() + 1, "(")) {
      tokens.split(in.bracketed()).forEach(each -> columns.add(tokens.name(each.to() - 1)));
    }
    if (in.sees("SET") || in.sees("VALUE") || in.sees("VALUES")) {
      return values(Insert.parse(tokens));
    }
    int end = in.at();
    while (end < tokens.size() && !(tokens.is(end, "ON") && tokens.is(end + 1, "DUPLICATE"))) {
      end = tokens.after(end);
    }
    return new Parts(
        ignore,
        table,
        columns,
        new SqlBuilder(tokens).add(new Span(in.at(), end)).fragment(),
        true,
        new Span(end, tokens.size()));
  }

  private Parts values(Insert insert) {
    SqlBuilder rows = new SqlBuilder(tokens).add("VALUES ");
    for (int row = 0; row < insert.rows().size(); row++) {
      String separator = row == 0 ? "(" : ", (";
      for (Span value : insert.values(row)) {

        rows.add(separator).add(value);
        separator = ", ";
      }
      rows.add(")");
    }
    return new Parts(
        insert.ignore(),
        insert.table(),
        Objects.requireNonNullElse(insert.columns(), List.of()),
        rows.fragment(),
        false,
        insert.tail());
  }

  /** ON DUPLICATE KEY UPDATE, with VALUES() for the query's columns that it names. */
  private Future<byte[]> tail(
      Parts parts, Relation relation, List<Column> columns, GatherSteps gathers) {
    Span tail = parts.tail;
    if (IntStream.range(tail.from(), tail.to()).anyMatch(i -> tokens.is(i, "SELECT"))) {
      throw Errors.unsupported("a subquery in ON DUPLICATE KEY UPDATE, with a sharded table");
    }
    PushdownWrites.refuseSeedsInUpsert(tokens, tail, relation.schema());
    List<Assignment> assignments =
        parts.query && !tail.isEmpty()
            ? Assignment.parseAll(tokens, new Span(tail.from() + 4, tail.to()))
            : List.of();
    Map<Span, String> replacements = new HashMap<>();
    return Steps.inTurn(
            assignments,
            assignment ->
                Steps.inTurn(
                    Expressions.uses(tokens, assignment.value()).stream()
                        .filter(
                            use ->
                                !use.column().belongsTo(parts.table.name())
                                    || relation.schema().column(use.column().name()) == null)
                        .toList(),
                    use ->
                        gathers
                            .validate(parts.rows.toBytes())
                            .map(
                                signature ->
                                    inserted(use, assignment, signature.columns(), columns))
                            .onSuccess(
                                column ->
                                    replacements.put(
                                        use.span(),
                                        " VALUES(" + SqlBuilder.quoted(column.name()) + ") "))))
        .map(ignored -> new SqlBuilder(tokens).add(tail, replacements).build());
  }

  /** The column into which the query puts what a name means, where storing it changes no result. */
  private Column inserted(
      Expression.Use use, Assignment assignment, List<byte[]> definitions, List<Column> columns) {
    Charset charset = tokens.dialect().charset();
    for (int i = 0; i < columns.size(); i++) {
      byte[] definition = definitions.get(i);
      Column column = columns.get(i);
      ColumnType type = ColumnType.of(definition);
      boolean named =
          new String(ColumnDefinition.column(definition), charset)
                  .equalsIgnoreCase(use.column().name())
              && use.column().belongsTo(new String(ColumnDefinition.alias(definition), charset));
      boolean storedAlike =
          use.span().equals(assignment.value()) && column.isNamed(assignment.column().name());
      boolean exact =
          (type.isInteger() || type.code() == ColumnType.NEW_DECIMAL)
              && (column.kind() == TypeKind.INTEGER || column.kind() == TypeKind.DECIMAL)
              && type.decimals() == column.scale()
              // A quotient has more digits than its type shows.
              && !tokens.any(
                  at -> tokens.is(at, "IGNORE") || (type.decimals() > 0 && isQuotient(at)))
              && execution.hasMode("STRICT_TRANS_TABLES");
      // A trigger on a plain table could change the value before VALUES() reads it.
      if (named
          && execution.catalog().isMapped(parse().table.name())
          && !column.isAutoIncrement()
          && (storedAlike || exact)) {
        return column;
      }
    }
    throw Errors.unsupported(
        "the query's column "
            + use.column().name()
            + " in ON DUPLICATE KEY UPDATE, with a sharded table",
        "Use VALUES(column).");
  }

  private boolean isQuotient(int index) {
    return index < parse().tail.from() && Expressions.divides(tokens, index);
  }

  /** The staged rows as INSERTs of values. */
  private final class Inserts implements Staging.Batches {
    private final Parts parts;
    private final Relation relation;
    private final String names;
    private final byte[] tail;
    private final Target target;
    private final Execution run;
    private final List<Ok> replies = new ArrayList<>();
    private long records;
    private long duplicates;
    private long affected;
    private long insertId;
    private int warnings;
    private @Nullable BulkIds ids;

    Inserts(Parts parts, Relation relation, String names, byte[] tail, Execution run) {
      this.parts = parts;
      this.relation = relation;
      this.names = names;
      this.tail = tail;
      this.run = run;
      this.target = new Target(planner, relation, run, replies);
    }

    @Override
    public Future<Void> around(
        TempSession tempSession, List<Column> columns, Supplier<Future<Void>> writes) {
      ShardedTable table = relation.sharded();
      Column id = table == null ? null : table.globalId();
      if (table == null || id == null) {
        return writes.get();
      }
      String name = SqlBuilder.quoted(id.name());
      String given =
          columns.stream().noneMatch(column -> column.isNamed(id.name()))
              ? "NULL"
              : run.hasMode("NO_AUTO_VALUE_ON_ZERO") ? name : "NULLIF(" + name + ", 0)";
      List<TextRow> counts = new ArrayList<>();
      return tempSession
          .own(
              "SELECT COUNT(*), COUNT(" + given + ") FROM " + Staging.TABLE,
              row -> counts.add(new TextRow(row)))
          .compose(
              ignored ->
                  counts.get(0).number(0) == 0 || counts.get(0).number(1) > 0
                      ? writes.get()
                      : BulkIds.with(
                          tokens,
                          table,
                          counts.get(0).number(0),
                          run,
                          reserved -> {
                            ids = reserved;
                            return writes.get();
                          }));
    }

    @Override
    public Future<?> write(List<List<String>> rows) {
      String values =
          rows.stream().map(row -> String.join(",", row)).collect(joining("),(", "VALUES (", ") "));
      boolean generated = run.diagnostics().generatedId() != null;
      return target
          .send(
              new SqlBuilder(tokens)
                  .add(new Span(0, parts.table.span().to()))
                  .add(names + values)
                  .add(tail),
              tokens.dialect(),
              ids)
          .onSuccess(
              ignored -> {
                Ok ok = replies.remove(0);
                records += rows.size();
                duplicates += WriteResultMerger.duplicates(ok, parts.ignore);
                affected += ok.affectedRows();
                warnings += ok.warnings();
                insertId = generated ? insertId : ok.insertId();
              });
    }

    @Override
    public Ok reply(Ok staged) {
      int all = warnings + staged.warnings();
      String info = "Records: " + records + "  Duplicates: " + duplicates + "  Warnings: " + all;
      return new Ok(affected, insertId, 0, all, parts.query || records > 1 ? info : "");
    }
  }
}
