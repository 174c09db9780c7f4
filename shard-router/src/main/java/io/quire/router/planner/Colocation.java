package io.quire.router.planner;

import io.quire.protocol.sql.Call;
import io.quire.protocol.sql.ColumnName;
import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.From;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.sql.Tokens;
import io.quire.router.catalog.Catalog;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.config.Server;
import io.quire.router.engine.Joins;
import io.quire.router.schema.Collation;
import io.quire.router.schema.Column;
import io.quire.router.sharding.Placement;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Decides whether a join can run inside each shard, and what it does to the rows there. */
public final class Colocation {
  private final Tokens tokens;
  private final From from;
  private final List<Joins.Member> members;

  /** A column of the member that is being joined, and the earlier member's that it must equal. */
  private record Equality(Column own, Joins.Member earlier, Column other) {}

  private Colocation(Tokens tokens, From from, List<Joins.Member> members) {
    this.tokens = tokens;
    this.from = from;
    this.members = members;
  }

  /** The sharded table by whose physical tables a query is split, and what is joined to it. */
  public record Split(From.Table reference, ShardedTable table, Joins joins) {}

  /** Null unless the rows of every physical table can be joined without those of another shard. */
  public static @Nullable Split of(Tokens tokens, From from, Catalog catalog) {
    List<Joins.Member> members = new ArrayList<>();
    for (From.Table reference : from.tables()) {
      TableName name = reference.name();
      if (name == null || !catalog.isMapped(name.name())) {
        return null;
      }
      members.add(new Joins.Member(reference, catalog.table(name.name())));
    }
    Joins.Member anchor =
        members.stream().filter(each -> !each.table().isBroadcast()).findFirst().orElse(null);
    if (anchor == null || !from.flat()) {
      return null;
    }
    Joins joins =
        members.size() == 1 ? Joins.NONE : new Colocation(tokens, from, members).around(anchor);
    return joins == null ? null : new Split(anchor.reference(), anchor.table(), joins);
  }

  /** Whether MySQL compares the two as it does two values of either. */
  public static boolean compareAlike(Column left, Column right) {
    return left.kind() == right.kind()
        && Objects.equals(collation(left), collation(right))
        && switch (left.kind()) {
          case INTEGER, TEXT, BYTES, DATE, DATETIME, DECIMAL -> true;
          default -> false;
        };
  }

  private static @Nullable String collation(Column column) {
    Collation collation = column.collation();
    return collation == null ? null : collation.name();
  }

  private @Nullable Joins around(Joins.Member anchor) {
    boolean first = anchor.equals(members.get(0));
    if (anchor.reference().outer()
        || members.stream()
            .anyMatch(each -> each.table().isUnion() || each.table().change() != null)
        || (!first && from.tables().stream().anyMatch(each -> !each.using().isEmpty()))) {
      return null;
    }
    boolean unique = first && !tokens.facts().hasCall(Call::isVolatile);
    for (int i = 1; i < members.size(); i++) {
      Joins.Member member = members.get(i);
      List<Equality> equalities = equalities(i);
      if (!member.equals(anchor)
          && !member.table().isBroadcast()
          && equalities.stream().noneMatch(each -> joinsShardKeys(member.table(), each))) {
        return null;
      }
      unique &= findsOneRow(member.table(), equalities);
    }
    boolean outer = members.stream().skip(1).allMatch(each -> each.reference().outer());
    return new Joins(
        members,
        !unique
            ? Joins.Effect.REPEATS_ROWS
            : outer ? Joins.Effect.KEEPS_ROWS : Joins.Effect.DROPS_ROWS);
  }

  private List<Equality> equalities(int index) {
    Joins.Member member = members.get(index);
    List<List<ColumnName>> pairs = new ArrayList<>();
    for (String name : member.reference().using()) {
      members.subList(0, index).stream()
          .filter(each -> each.table().schema().column(name) != null)
          .findFirst()
          .ifPresent(
              each ->
                  pairs.add(
                      List.of(
                          new ColumnName(member.reference().alias(), name),
                          new ColumnName(each.reference().alias(), name))));
    }
    for (Expression conjunct : member.reference().conjuncts()) {
      List<ColumnName> pair = conjunct.equatedColumns();
      if (!pair.isEmpty()) {
        pairs.addAll(List.of(pair, List.of(pair.get(1), pair.get(0))));
      }
    }
    List<Equality> found = new ArrayList<>();
    for (List<ColumnName> pair : pairs) {
      Column own = column(member, pair.get(0));
      for (Joins.Member earlier : members.subList(0, index)) {
        Column other = column(earlier, pair.get(1));
        if (own != null && other != null && compareAlike(own, other)) {
          found.add(new Equality(own, earlier, other));
        }
      }
    }
    return found;
  }

  /** A bare name counts only if no other member has it, since an ON clause sees only some. */
  private @Nullable Column column(Joins.Member member, ColumnName name) {
    boolean shared =
        members.stream().filter(each -> each.table().schema().column(name.name()) != null).count()
            > 1;
    return name.belongsTo(member.reference().alias()) && !(shared && name.table() == null)
        ? member.table().schema().column(name.name())
        : null;
  }

  private static boolean joinsShardKeys(ShardedTable table, Equality equality) {
    ShardedTable other = equality.earlier.table();
    Placement own = table.placement();
    Placement theirs = other.placement();
    return own != null
        && theirs != null
        && own.keyType().column().equals(equality.own)
        && theirs.keyType().column().equals(equality.other)
        && own.method() == theirs.method()
        && table.rule().bounds().equals(other.rule().bounds())
        && servers(table).equals(servers(other));
  }

  private static List<Server> servers(ShardedTable table) {
    return table.parts().stream().map(TableShard::server).toList();
  }

  private static boolean findsOneRow(ShardedTable table, List<Equality> equalities) {
    List<String> fixed =
        equalities.stream().map(each -> each.own.name().toLowerCase(Locale.ROOT)).toList();
    return table.parts().stream()
        .allMatch(
            part ->
                part.schema().indexes().stream()
                    .anyMatch(index -> index.unique() && fixed.containsAll(index.columns())));
  }
}
