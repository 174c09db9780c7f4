package io.quire.router.planner;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.sql.From;
import io.quire.protocol.sql.Limit;
import io.quire.protocol.sql.Memo;
import io.quire.protocol.sql.QueryBlock;
import io.quire.protocol.sql.QueryFingerprint;
import io.quire.protocol.sql.RowAccess;
import io.quire.protocol.sql.Select;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.Substitution;
import io.quire.protocol.sql.Tokens;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.config.Database;
import io.quire.router.config.PhysicalTable;
import io.quire.router.engine.Joins;
import io.quire.router.engine.Operator;
import io.quire.router.engine.Scan;
import io.quire.router.engine.SingleServer;
import io.quire.router.txn.Visibility;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.ToIntFunction;
import org.jspecify.annotations.Nullable;

/**
 * A query as one server is sent it, for one choice of physical tables. It holds for all queries of
 * the fingerprint that lead to those.
 *
 * @param leading its first sharded table, with the constants of the query that was planned
 * @param names what takes the place of each table's name
 * @param logicalNames as {@link SingleServer} has them
 */
record SingleServerRoute(
    Scan leading,
    Map<Span, String> names,
    List<PhysicalTable> tables,
    Map<String, String> logicalNames,
    boolean readsPlain,
    RowAccess access)
    implements Memo.Sized {
  /** Empty unless the tables at these positions lie on one server, with any plain ones. */
  static Optional<SingleServerRoute> of(
      Scopes scopes, From.Table first, ToIntFunction<From.Table> positions, Database home) {
    ShardedTable firstTable = requireNonNull(scopes.mapped(first));
    TableShard firstPart = firstTable.parts().get(positions.applyAsInt(first));
    Map<Span, String> names = new HashMap<>();
    List<PhysicalTable> physical = new ArrayList<>();
    Map<String, String> logical = new HashMap<>();
    boolean readsPlain = false;
    for (From.Table reference : scopes.tables()) {
      ShardedTable table = scopes.mapped(reference);
      if (table == null) {
        readsPlain = true;
        String name =
            SqlBuilder.quoted(home.name())
                + "."
                + SqlBuilder.quoted(requireNonNull(reference.name()).name());
        names.put(reference.named(), Joins.aliased(name, reference));
        continue;
      }
      TableShard part =
          table.isBroadcast()
              ? table.copyIn(firstPart.table().database())
              : table.parts().get(positions.applyAsInt(reference));
      if (!Colocation.isUniform(table) || !part.server().equals(firstPart.server())) {
        return Optional.empty();
      }
      names.put(reference.named(), Joins.aliased(part.sql(), reference));
      physical.add(part.table());
      logical.put(part.table().database().name() + "." + part.table().name(), table.name());
    }
    if (readsPlain && !firstPart.server().equals(home.server())) {
      return Optional.empty();
    }
    QueryBlock block = requireNonNull(scopes.around(first.named()).get(0).block());
    Limit limit = block.limit() == null ? Limit.NONE : block.limit();
    Tokens tokens = scopes.tokens();
    return Optional.of(
        new SingleServerRoute(
            new Scan(
                Select.of(block, first),
                firstTable,
                List.of(firstPart),
                List.of(),
                limit,
                Visibility.LATEST),
            Substitution.keepingLabels(tokens, names),
            physical,
            Map.copyOf(logical),
            readsPlain,
            RowAccess.of(tokens)));
  }

  /** The plan of one query. Null if its session cannot use it. */
  @Nullable Operator bind(Tokens query, PlanContext context) {
    SessionView session = context.session();
    // A temporary table or a table lock is on a connection of its own.
    if ((readsPlain && session.hasReservedConnection())
        || !session.selectLimit().equals(Limit.NONE)) {
      return null;
    }
    if (query.facts().readsClock() && !session.clocksAgree()) {
      context.shareClock();
    }
    Visibility visibility = session.reads().visibility(tables, readsPlain, access);
    return new SingleServer(
        new Scan(
            leading.select(),
            leading.table(),
            leading.parts(),
            List.of(),
            leading.limit(),
            visibility),
        new SqlBuilder(query).add(query.all(), names).fragment(),
        logicalNames);
  }

  /** Each route of a fingerprint holds the parse tree of another query. */
  @Override
  public long bytes() {
    return new QueryFingerprint(leading.select().tokens()).bytes();
  }
}
