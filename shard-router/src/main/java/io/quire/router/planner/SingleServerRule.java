package io.quire.router.planner;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.Fragment;
import io.quire.protocol.sql.From;
import io.quire.protocol.sql.Limit;
import io.quire.protocol.sql.QueryBlock;
import io.quire.protocol.sql.RowAccess;
import io.quire.protocol.sql.Select;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.StatementFacts;
import io.quire.protocol.sql.Substitution;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.statement.QueryStatement;
import io.quire.protocol.statement.Statement;
import io.quire.protocol.statement.Verb;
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
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Takes a query of any form in which each sharded table comes down to one physical table, if those
 * lie on one server. Plain tables may be among them if that server is home's.
 */
final class SingleServerRule implements QueryRule {
  @Override
  public @Nullable Operator plan(Statement query, PlanContext context) {
    Tokens tokens = query.text();
    StatementFacts facts = tokens.facts();
    if (!(query instanceof QueryStatement)
        || query.verb() == Verb.DO
        || facts.hasInto()
        || facts.calculatesFoundRows()
        || facts.calls("AGAINST")
        || !context.session().selectLimit().equals(Limit.NONE)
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
    ShardedTable firstTable = requireNonNull(scopes.mapped(first));
    TableShard firstPart =
        firstTable.parts().get(requireNonNull(positions.get(first)).nextSetBit(0));
    Database home = context.catalog().map().home();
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
              : table.parts().get(requireNonNull(positions.get(reference)).nextSetBit(0));
      if (!Colocation.isUniform(table) || !part.server().equals(firstPart.server())) {
        return null;
      }
      names.put(reference.named(), Joins.aliased(part.sql(), reference));
      physical.add(part.table());
      logical.put(part.table().database().name() + "." + part.table().name(), table.name());
    }
    SessionView session = context.session();
    // A temporary table or a table lock is on a connection of its own.
    if (readsPlain
        && (!firstPart.server().equals(home.server()) || session.hasReservedConnection())) {
      return null;
    }
    if (tokens.facts().readsClock() && !session.clocksAgree()) {
      context.shareClock();
    }
    Visibility visibility = session.reads().visibility(physical, readsPlain, RowAccess.of(tokens));
    QueryBlock block = requireNonNull(scopes.around(first.named()).get(0).block());
    Select select = Select.of(block, first);
    Scan leading =
        new Scan(
            select,
            firstTable,
            List.of(firstPart),
            List.of(),
            block.limit() == null ? Limit.NONE : block.limit(),
            visibility);
    Fragment sql =
        new SqlBuilder(tokens)
            .add(tokens.all(), Substitution.keepingLabels(tokens, names))
            .fragment();
    return new SingleServer(leading, sql, Map.copyOf(logical));
  }
}
