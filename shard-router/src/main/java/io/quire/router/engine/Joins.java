package io.quire.router.engine;

import io.quire.protocol.sql.From;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.schema.Column;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The tables that a query joins inside each shard. None for a query of one table.
 *
 * @param members in the order of FROM, with the one by whose physical tables the query is split
 */
public record Joins(List<Member> members, Effect effect) {
  public static final Joins NONE = new Joins(List.of(), Effect.KEEPS_ROWS);

  /** What joining does to the rows of the table by which the query is split. */
  public enum Effect {
    KEEPS_ROWS,
    DROPS_ROWS,
    REPEATS_ROWS
  }

  /** A co-located or broadcast table where the query names it. */
  public record Member(From.Table reference, ShardedTable table) {
    /** Its physical table that lies beside this one. */
    public TableShard beside(TableShard part) {
      return table.isBroadcast()
          ? table.copyIn(part.table().database())
          : table.parts().get(part.position());
    }
  }

  /** One column of the table that goes by an alias. */
  public record Field(String alias, Column column) {}

  public boolean isEmpty() {
    return members.isEmpty();
  }

  /** What {@code *} stands for, or with an alias {@code alias.*}. */
  List<Field> star(@Nullable String alias) {
    List<Field> fields = new ArrayList<>();
    for (Member member : members) {
      From.Table reference = member.reference;
      if (alias == null || alias.equals(reference.alias())) {
        List<String> using = alias == null ? reference.using() : List.of();
        Predicate<Field> merged = field -> using.stream().anyMatch(field.column::isNamed);
        // The columns of USING come first, and only once.
        fields.sort(Comparator.comparing(merged.negate()::test));
        member.table.schema().visibleColumns().stream()
            .map(column -> new Field(reference.alias(), column))
            .filter(merged.negate())
            .forEach(fields::add);
      }
    }
    return fields;
  }
}
