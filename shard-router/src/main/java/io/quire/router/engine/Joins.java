package io.quire.router.engine;

import io.quire.protocol.sql.From;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.wire.ColumnDefinition;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.schema.Column;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The tables that a query joins, or reads in its subqueries, inside each shard. None for a query of
 * one table.
 *
 * @param members in the order of FROM, with the one by whose physical tables the query is split
 * @param nested the tables of its subqueries, derived tables and common table expressions
 * @param labels the aliases to insert, so that renaming those changes no column's label
 * @param wholeGroups whether each physical table also finishes its groups and windows
 */
public record Joins(
    List<Member> members,
    Effect effect,
    List<Member> nested,
    Map<Span, String> labels,
    boolean wholeGroups) {
  public static final Joins NONE = new Joins(List.of(), Effect.KEEPS_ROWS);

  public Joins(List<Member> members, Effect effect) {
    this(members, effect, List.of(), Map.of(), false);
  }

  /** What joining does to the rows of the table by which the query is split. */
  public enum Effect {
    KEEPS_ROWS,
    DROPS_ROWS,
    REPEATS_ROWS
  }

  /**
   * A co-located or broadcast table where the query names it.
   *
   * @param derived whether it is a query's result. Its table then has that query's columns, over
   *     the physical tables by which the statement is split.
   */
  public record Member(From.Table reference, ShardedTable table, boolean derived) {
    public Member(From.Table reference, ShardedTable table) {
      this(reference, table, false);
    }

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

  /** Its rows are then no longer those of one table, so no faster way to page or count applies. */
  public Joins withWholeGroups() {
    return new Joins(members, Effect.REPEATS_ROWS, nested, labels, true);
  }

  /** What takes the place of a reference's name and alias. */
  public static String aliased(String table, From.Table reference) {
    return " " + table + " AS " + SqlBuilder.quoted(reference.alias()) + " ";
  }

  public boolean hasDerived() {
    return members.stream().anyMatch(Member::derived);
  }

  /** Whether an alias in FROM means a query's result. */
  boolean isDerived(String alias) {
    return members.stream().anyMatch(each -> each.derived && each.reference.alias().equals(alias));
  }

  /** The table that a derived table's column comes from, which a server names by its own part. */
  byte[] originOf(byte[] definition, Charset charset) {
    String database = new String(ColumnDefinition.database(definition), charset);
    String name = new String(ColumnDefinition.table(definition), charset);
    for (Member member : nested) {
      for (TableShard part : member.table.parts()) {
        if (part.table().name().equalsIgnoreCase(name)
            && (database.isEmpty() || part.table().database().name().equalsIgnoreCase(database))) {
          return member.table.name().getBytes(charset);
        }
      }
    }
    return ColumnDefinition.table(definition);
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
