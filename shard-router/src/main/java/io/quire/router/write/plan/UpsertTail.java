package io.quire.router.write.plan;

import io.quire.protocol.error.Errors;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.Assignment;
import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.Fragment;
import io.quire.protocol.sql.Insert;
import io.quire.protocol.sql.QueryBlock;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.wire.ColumnDefinition;
import io.quire.protocol.wire.ColumnType;
import io.quire.router.backend.Signature;
import io.quire.router.engine.Execution;
import io.quire.router.gather.Staging;
import io.quire.router.planner.Input;
import io.quire.router.planner.PlanContext;
import io.quire.router.planner.Relation;
import io.quire.router.schema.Column;
import io.quire.router.schema.TypeKind;
import io.quire.router.write.Assignments;
import io.vertx.core.Future;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The row alias and ON DUPLICATE KEY UPDATE of a staged INSERT, as its batches need them.
 *
 * @param inserted VALUES(column), for the query's columns that are inserted as they are
 * @param values all else that it reads of other tables
 */
record UpsertTail(Insert insert, Map<Span, String> inserted, List<UpsertValue> values) {
  /** The values as a query's columns. That query has neither the old row nor the new. */
  private record Types(Fragment query) implements Input<Signature> {
    @Override
    public Future<Signature> fetch(Execution execution) {
      return new Input.Description(query)
          .fetch(execution)
          .recover(
              failure ->
                  Future.failedFuture(
                      SqlError.is(failure, SqlError.SYNTAX, SqlError.UNKNOWN_COLUMN)
                          ? dependsOnTarget()
                          : failure));
    }
  }

  static UpsertTail plan(
      Insert insert, Relation target, List<Column> columns, PlanContext context) {
    Assignments.refuseSeedsInUpsert(insert, target.schema());
    Map<Span, String> inserted = new HashMap<>();
    Map<Expression, Assignment> staged = new LinkedHashMap<>();
    for (Assignment assignment : insert.onDuplicate()) {
      List<Expression> queries = queries(assignment.value(), insert, target);
      for (Expression query : queries) {
        if (mayMistakeOldRow(query, insert, target)) {
          context.require(
              new Types(new SqlBuilder(insert.tokens()).add("SELECT ").add(query).fragment()));
        }
        staged.put(query, assignment);
      }
      for (Expression.Use use :
          insert.query().isEmpty() ? List.<Expression.Use>of() : assignment.value().columns()) {
        boolean own =
            use.column().belongsTo(insert.table().name())
                && target.schema().has(use.column().name());
        if (!own && queries.stream().noneMatch(query -> query.span().contains(use.span()))) {
          Column column = insertedAs(use, assignment, insert, columns, context);
          if (column == null) {
            staged.put(new Expression(insert.tokens(), use.span()), assignment);
          } else {
            inserted.put(use.span(), " VALUES(" + SqlBuilder.quoted(column.name()) + ") ");
          }
        }
      }
    }
    List<UpsertValue> values = new ArrayList<>();
    if (!staged.isEmpty()) {
      Consumer<SqlBuilder> add = sql -> staged.keySet().forEach(each -> sql.add(", ").add(each));
      SqlBuilder query = new SqlBuilder(insert.tokens());
      if (insert.query().isEmpty()) {
        add.accept(query.add("SELECT 0"));
      } else {
        widen(insert, query, add);
      }
      List<byte[]> all = context.require(new Types(query.fragment())).columns();
      Iterator<byte[]> definitions = all.listIterator(all.size() - staged.size());
      staged.forEach(
          (each, assignment) ->
              values.add(UpsertValue.of(each, definitions.next(), assignment, target)));
    }
    return new UpsertTail(insert, inserted, values);
  }

  /**
   * The parts of a value that hold its subqueries, and can be computed before any row is written.
   */
  private static List<Expression> queries(Expression value, Insert insert, Relation target) {
    List<Expression> found = value.subqueries();
    List<Expression> parts =
        found.stream().anyMatch(Expression::isComparedAsSet) ? List.of(value) : found;
    boolean readsTarget =
        insert.tokens().facts().tables().stream()
            .anyMatch(
                table ->
                    value.span().contains(table.span())
                        && table.name().equalsIgnoreCase(target.name()));
    if (readsTarget
        || (value.hasQuery() && parts.isEmpty())
        || parts.stream()
            .anyMatch(
                part ->
                    part.isVolatile()
                        || part.assigns()
                        || part.calls().stream().anyMatch(call -> call.name().equals("VALUES")))) {
      throw dependsOnTarget();
    }
    return parts;
  }

  /**
   * In the select list a subquery sees labels and a grouped query's columns, which MySQL hides from
   * ON DUPLICATE KEY UPDATE. They could stand in for the target's columns of the same names.
   */
  private static boolean mayMistakeOldRow(Expression query, Insert insert, Relation target) {
    QueryBlock block = insert.tokens().queries().onlyOuterBlock(insert.query());
    if (block == null) {
      return false;
    }
    boolean groups =
        block.has(QueryBlock.Clause.GROUP) || !block.expressions().aggregates().isEmpty();
    return query.names().stream()
        .map(Expression.Use::column)
        .filter(name -> name.belongsTo(insert.table().name()) && target.schema().has(name.name()))
        .anyMatch(
            name ->
                groups
                    || block.items().stream()
                        .anyMatch(item -> name.name().equalsIgnoreCase(item.alias())));
  }

  private static SqlError dependsOnTarget() {
    return Errors.unsupported(
        "a subquery in ON DUPLICATE KEY UPDATE that reads the table being written, its old or new row, or RAND()",
        "Select its value for a column, and use VALUES(column).");
  }

  /** Adds the INSERT's query, with more at the end of its select list. */
  private static void widen(Insert insert, SqlBuilder sql, Consumer<SqlBuilder> more) {
    QueryBlock block = insert.tokens().queries().onlyOuterBlock(insert.query());
    if (block == null || block.isDistinct()) {
      throw Errors.unsupported(
          "a subquery or a source's column in the ON DUPLICATE KEY UPDATE of a UNION or DISTINCT query, with a sharded table",
          "Put the query in a derived table.");
    }
    Span last = block.items().get(block.items().size() - 1).whole();
    more.accept(sql.add(insert.query().through(last)));
    sql.add(" ").add(insert.query().after(last));
  }

  /** The column into which the query puts what a name means, where storing it changes no result. */
  private static @Nullable Column insertedAs(
      Expression.Use use,
      Assignment assignment,
      Insert insert,
      List<Column> columns,
      PlanContext context) {
    Tokens tokens = insert.tokens();
    List<byte[]> definitions =
        context.describe(new SqlBuilder(tokens).add(insert.query()).build()).columns();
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
          use.span().equals(assignment.value().span())
              && column.isNamed(assignment.column().name());
      boolean exact =
          (type.isInteger()
                  ? column.kind() == TypeKind.INTEGER
                  : type.code() == ColumnType.NEW_DECIMAL && column.kind() == TypeKind.DECIMAL)
              && type.unsigned() == column.isUnsigned()
              && !type.zeroFilled()
              && !column.isZeroFilled()
              && type.decimals() == column.scale()
              && !tokens.facts().hasIgnore()
              // A quotient has more digits than its type shows.
              && !(type.decimals() > 0 && new Expression(tokens, insert.query()).hasQuotient())
              && context.session().hasMode("STRICT_TRANS_TABLES");
      // A trigger could change the value before VALUES() reads it.
      if (named
          && context.catalog().triggersOf(insert.table().name()).all().stream()
              .noneMatch(trigger -> trigger.sets(column.name()))
          && context.catalog().isMapped(insert.table().name())
          && !column.isAutoIncrement()
          && (storedAlike || exact)) {
        return column;
      }
    }
    return null;
  }

  List<Staging.Value> staged(Relation target) {
    List<Staging.Value> all = new ArrayList<>();
    for (UpsertValue value : values) {
      value
          .types()
          .forEach(
              type ->
                  all.add(
                      new Staging.Value(
                          Staging.label(all.size()),
                          type,
                          target.schema().columns().contains(type))));
    }
    return all;
  }

  /** Adds the INSERT's query, which gives the staged values after its own. */
  void addQuery(SqlBuilder sql) {
    if (values.isEmpty()) {
      sql.add(insert.query());
    } else {
      widen(insert, sql, list -> values.forEach(value -> value.addTo(list, " AS _quire")));
    }
  }

  /** Ends a row of VALUES. Only the first has the staged values, which are the same for all. */
  void addToRow(SqlBuilder sql, boolean first) {
    for (UpsertValue value : values) {
      if (first) {
        value.addTo(sql, "");
      } else {
        sql.add(", NULL".repeat(value.types().size()));
      }
    }
  }

  /** Takes the constants of one row's staged values. */
  byte[] sql(List<String> constants) {
    Map<Span, String> replacements = new HashMap<>(inserted);
    int at = 0;
    for (UpsertValue value : values) {
      replacements.put(
          value.expression().span(),
          value.constant(constants.subList(at, at + value.types().size())));
      at += value.types().size();
    }
    return new SqlBuilder(insert.tokens()).add(insert.tail().span(), replacements).build();
  }
}
