package io.quire.router.write;

import io.quire.protocol.error.Errors;
import io.quire.protocol.sql.ColumnName;
import io.quire.protocol.sql.Comparison;
import io.quire.protocol.sql.Dml;
import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.Literal;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.wire.Ok;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.engine.Execution;
import io.quire.router.schema.Column;
import io.quire.router.schema.TypeKind;
import io.vertx.core.Future;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Sends an UPDATE or DELETE to the physical tables in which it can find rows.
 *
 * @param parts those tables
 */
public record DmlRoute(Dml dml, List<TableShard> parts) implements Route {
  /** Takes the tables in which its WHERE clause can hold. */
  public static DmlRoute plan(Dml dml, ShardedTable table, List<TableShard> found) {
    List<TableShard> parts = dml.changesNothing() ? found.subList(0, 1) : found;
    if (parts.size() > 1 && dml.tokens().facts().calls("LAST_INSERT_ID")) {
      throw Errors.unsupported(
          "LAST_INSERT_ID(value) over several physical tables of " + table.name(),
          "Fix the shard key in the WHERE clause.");
    }
    if (parts.size() > 1) {
      Assignments.refuseSeededDefaults(dml, table);
    }
    return new DmlRoute(dml, parts);
  }

  /** Whether MySQL would look its row up by a unique key. */
  public static boolean namesOneRow(Dml dml, ShardedTable table) {
    return table.schema().isUnique(List.copyOf(fixedColumns(dml, table).keySet()));
  }

  /**
   * The columns that equal one constant as an index compares. None does where a number meets a
   * text.
   */
  public static Map<Column, Expression> fixedColumns(Dml dml, ShardedTable table) {
    Map<Column, Expression> fixed = new HashMap<>();
    for (Expression conjunct : dml.where().conjuncts()) {
      Comparison comparison = conjunct.unbracketed().comparison();
      if (comparison != null
          && (comparison.operator() == Comparison.Operator.EQUAL
              || comparison.operator() == Comparison.Operator.IN)) {
        ColumnName name = comparison.left().column();
        Column column = name == null ? null : table.schema().column(name.name());
        Expression value = comparison.right().unbracketed();
        Literal literal = value.literal();
        if (column != null
            && literal != null
            && (column.kind() == TypeKind.INTEGER || literal.kind() == Literal.Kind.STRING)) {
          fixed.put(column, value);
        }
      }
    }
    return fixed;
  }

  @Override
  public Future<RoutedWrite> resolve(Execution execution) {
    return Future.succeededFuture(new Routed(dml, parts));
  }

  /**
   * The statement, for each of some tables.
   *
   * @param condition one that its rows must meet besides the client's WHERE clause, or empty
   */
  public record Routed(Dml dml, List<TableShard> targets, String condition) implements RoutedWrite {
    public Routed(Dml dml, List<TableShard> targets) {
      this(dml, targets, "");
    }

    @Override
    public List<ShardWrite> statements() {
      ShardWrite.LastId lastId = ShardWrite.LastId.NOTHING.unlessAssignedBy(dml);
      return targets.stream()
          .map(
              part ->
                  new ShardWrite(
                      part, () -> sql(part), dml.tokens().dialect().charset(), List.of(), lastId))
          .toList();
    }

    private byte[] sql(TableShard part) {
      Tokens tokens = dml.tokens();
      TableName name = dml.table();
      Expression rest = new Expression(tokens, tokens.all().after(name.span()));
      Map<Span, String> names =
          dml.hasAlias() ? Map.of() : Assignments.requalified(rest, name, part.table().name());
      SqlBuilder sql =
          new SqlBuilder(tokens).addAllBefore(name.span().from()).add(part.sql() + " ");
      if (condition.isEmpty()) {
        return sql.add(rest.span(), names).build();
      }
      Span where = dml.where().span();
      return sql.add(rest.span().before(where), names)
          .add(" (")
          .add(where, names)
          .add(") AND " + condition + " ")
          .add(rest.span().after(where), names)
          .build();
    }

    @Override
    public Ok merge(List<ShardWrite> sent, List<Ok> replies) {
      WriteTotals totals = new WriteTotals(dml.ignore());
      replies.forEach(totals::addChange);
      return totals.ofChange(dml.deletes());
    }
  }
}
