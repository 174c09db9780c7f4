package io.quire.router.planner;

import io.quire.protocol.sql.Call;
import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.From;
import io.quire.protocol.sql.Query;
import io.quire.protocol.sql.QueryBlock;
import io.quire.protocol.sql.SelectItem;
import io.quire.router.planner.Scopes.Field;
import io.quire.router.schema.Column;
import io.quire.router.schema.TypeKind;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Finds the columns that a query gives a reference to it, and the shard keys that they show. */
record DerivedColumns(Scopes scopes, From.Table reference) {
  /** Empty if they are not known. */
  List<Field> of(Query query) {
    if (query instanceof QueryBlock block) {
      return ofBlock(block);
    }
    List<Field> found = List.of();
    if (query instanceof Query.With with) {
      found = of(with.body());
    } else if (query instanceof Query.Bracketed bracketed) {
      found = of(bracketed.inner());
    } else if (query instanceof Query.SetOperation operation) {
      found = operation.operands().stream().map(this::of).reduce(this::combined).orElseThrow();
    }
    return query.limit() == null
        ? found
        : found.stream()
            .map(each -> new Field(reference, each.column(), each.keyOf(), false))
            .toList();
  }

  private List<Field> ofBlock(QueryBlock block) {
    List<Field> found = new ArrayList<>();
    for (SelectItem item : block.items()) {
      if (!item.isStar()) {
        Field source = scopes.resolve(item.expression());
        found.add(
            source != null && Scopes.has(block.from(), source)
                ? shown(block, source, item.label())
                : new Field(
                    reference, typed(item.label(), type(item.expression())), List.of(), false));
        continue;
      }
      String alias = item.starTable();
      for (From.Table table : block.from().tables()) {
        if (alias == null || scopes.isSame(alias, table.alias())) {
          List<Field> all = scopes.fields(table);
          if (all.isEmpty()
              || (alias == null && (block.from().natural() || !table.using().isEmpty()))) {
            return List.of();
          }
          all.stream()
              .filter(each -> !each.column().isInvisible())
              .forEach(each -> found.add(shown(block, each, each.column().name())));
        }
      }
    }
    return found;
  }

  private Field shown(QueryBlock block, Field source, String label) {
    Column column = source.column();
    boolean splits =
        source.splits() && block.limit() == null && new KeyGroups(scopes, block).splitsBy(source);
    // From outside a derived table, a TIMESTAMP is only a local time.
    return new Field(
        reference,
        column.kind() == TypeKind.TIMESTAMP
                || (column.kind() == TypeKind.ORDINAL && block.rollsUp())
            ? typed(label, Column.UNSETTLED)
            : new Column(
                label,
                column.dataType(),
                column.columnType(),
                column.length(),
                column.scale(),
                column.collation(),
                true,
                ""),
        column.kind() == TypeKind.TIMESTAMP ? List.of() : source.keyOf(),
        splits && column.kind() != TypeKind.TIMESTAMP);
  }

  /** Only MySQL knows the type of an expression, but for counts and the sums of exact columns. */
  private String type(Expression expression) {
    Call call = expression.callOverWindow();
    if (call == null || !call.hasBareName()) {
      return Column.UNSETTLED;
    }
    Field argument = scopes.resolve(new Expression(call.tokens(), call.argumentList()));
    TypeKind kind = argument == null ? TypeKind.OTHER : argument.column().kind();
    return switch (call.name()) {
      case "COUNT", "ROW_NUMBER", "RANK", "DENSE_RANK" -> "bigint";
      case "SUM" ->
          kind == TypeKind.INTEGER || kind == TypeKind.DECIMAL ? "decimal" : Column.UNSETTLED;
      default -> Column.UNSETTLED;
    };
  }

  private static Column typed(String label, String type) {
    return new Column(label, type, type, 0, 0, null, true, "");
  }

  private List<Field> combined(List<Field> first, List<Field> second) {
    List<Field> found = new ArrayList<>();
    for (int i = 0; first.size() == second.size() && i < first.size(); i++) {
      Field one = first.get(i);
      Field other = second.get(i);
      boolean alike =
          Colocation.compareAlike(one.column(), other.column())
              && one.column().columnType().equals(other.column().columnType());
      boolean keys = alike && !one.keyOf().isEmpty() && !other.keyOf().isEmpty();
      found.add(
          new Field(
              reference,
              alike ? one.column() : typed(one.column().name(), Column.UNSETTLED),
              keys
                  ? Stream.concat(one.keyOf().stream(), other.keyOf().stream()).toList()
                  : List.of(),
              keys && one.splits() && other.splits()));
    }
    return found;
  }
}
