package io.quire.router.planner;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.Condition;
import io.quire.protocol.sql.From;
import io.quire.protocol.sql.Memo;
import io.quire.protocol.sql.QueryFingerprint;
import io.quire.protocol.sql.StatementFacts;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.statement.QueryStatement;
import io.quire.protocol.statement.Statement;
import io.quire.protocol.statement.Verb;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.engine.Operator;
import io.quire.router.planner.Scopes.Scope;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Takes a query of any form in which each sharded table comes down to one physical table, if those
 * lie on one server. Plain tables may be among them if that server is home's.
 */
final class SingleServerRule implements QueryRule {
  /** A table beside whose physical table all of a fingerprint's others can be read. */
  private record Leader(ShardedTable table, Condition filter) {}

  /** The key in a {@link Memo} of the route by one of its physical tables. */
  private record Position(int position) {}

  /** The plan of a query whose fingerprint has led to the same tables before, or null. */
  static @Nullable Operator known(Tokens tokens, Memo memo, PlanContext context) {
    Leader leader = memo.find(Leader.class, Leader.class);
    QueryFingerprint query = QueryFingerprint.known(tokens);
    if (leader == null || query == null) {
      return null;
    }
    List<TableShard> parts =
        context.prune(tokens, CachedPlan.bound(leader.filter, query), leader.table);
    SingleServerRoute route =
        parts.size() == 1
            ? memo.find(new Position(parts.get(0).position()), SingleServerRoute.class)
            : null;
    return route == null ? null : route.bind(tokens, context);
  }

  @Override
  public @Nullable Operator plan(Statement query, PlanContext context) {
    Tokens tokens = query.text();
    StatementFacts facts = tokens.facts();
    if (!(query instanceof QueryStatement)
        || query.verb() == Verb.DO
        || facts.hasInto()
        || facts.calculatesFoundRows()
        || facts.calls("AGAINST")
        || ShardCapabilities.firstHomeOnly(tokens, context.catalog()).isPresent()) {
      return null;
    }
    KeyLinks links;
    try {
      links = new KeyLinks(new Scopes(tokens, tokens.all(), null, context.catalog()));
    } catch (SqlError notFollowed) {
      // A later rule first has MySQL say whether it is valid.
      return null;
    }
    return links.scopes().isComplete(tokens.all()) ? plan(links, context) : null;
  }

  private static @Nullable Operator plan(KeyLinks links, PlanContext context) {
    Scopes scopes = links.scopes();
    Tokens tokens = scopes.tokens();
    Map<From.Table, BitSet> positions = links.positions(context);
    From.Table first = scopes.tables().stream().filter(scopes::isSharded).findFirst().orElse(null);
    if (first == null || positions.values().stream().anyMatch(each -> each.cardinality() > 1)) {
      return null;
    }
    int position = requireNonNull(positions.get(first)).nextSetBit(0);
    Optional<SingleServerRoute> route =
        SingleServerRoute.of(
            scopes,
            first,
            reference -> requireNonNull(positions.get(reference)).nextSetBit(0),
            context.catalog().map().home());
    Memo memo = Memo.of(tokens, context.catalog());
    if (memo != null
        && route.isPresent()
        && positions.values().stream().allMatch(each -> each.get(position))
        && links.following(List.of(first)).containsAll(positions.keySet())) {
      Scope scope = scopes.around(first.named()).get(0);
      memo.keep(new Position(position), route.get());
      memo.keep(
          Leader.class,
          new Leader(requireNonNull(scopes.mapped(first)), links.condition(scope, first)));
    }
    return route.map(found -> found.bind(tokens, context)).orElse(null);
  }
}
