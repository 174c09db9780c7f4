package io.quire.gateway.session;

import io.quire.control.lease.Lease;
import io.quire.control.tracker.LiveCatalog;
import io.quire.control.tracker.SchemaChangeListener;
import io.quire.gateway.statement.DataStatements;
import io.quire.protocol.error.ClusterErrors;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.sql.TableReferences;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.sql.Words;
import io.quire.router.catalog.Catalog;
import io.quire.router.catalog.ServerFacts;
import io.quire.router.config.TableRule;
import io.vertx.core.Context;
import io.vertx.core.Future;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;

/** Holds a statement back until the catalog is known to be current for the tables that it names. */
record SchemaGate(Tokens tokens, LiveCatalog live, Context context) {
  /** These reach no table, and must work whatever has become of home. */
  private static final Set<String> EXEMPT =
      Words.of("BEGIN START COMMIT ROLLBACK SAVEPOINT RELEASE KILL UNLOCK USE RELOAD");

  Future<?> pass() {
    Lease lease = live.lease();
    SchemaChangeListener listener = live.listener();
    if ((lease.isHeld() && listener.isLevel() && listener.unlisted().isEmpty())
        || EXEMPT.contains(tokens.keyword(0))) {
      return Future.succeededFuture();
    }
    List<TableRule> rules = rules();
    if (lease.isHeld() || (!lease.reachesHome() && rules.stream().allMatch(lease::isVouchedFor))) {
      return caughtUp(rules);
    }
    if (rules.isEmpty()) {
      // If home is away, the statement itself will say so, and in better words.
      return lease.confirm(context).transform(ignored -> caughtUp(rules));
    }
    return rules.stream().allMatch(lease::isVouchedFor)
        ? caughtUp(rules)
        : lease.confirm(context).compose(ignored -> caughtUp(rules));
  }

  private Future<?> caughtUp(List<TableRule> rules) {
    for (TableRule rule : rules) {
      CompletableFuture<?> reading = live.listener().reading(rule);
      if (reading != null) {
        return Future.fromCompletionStage(reading, context).compose(ignored -> caughtUp(rules));
      }
    }
    for (String name : live.listener().unlisted()) {
      if (names(name)) {
        return Future.failedFuture(ClusterErrors.unlisted(name));
      }
    }
    return Future.succeededFuture();
  }

  /** Every table whose name occurs. One too many only costs time. */
  private List<TableRule> rules() {
    Catalog catalog = live.current();
    Set<String> words = new HashSet<>();
    for (int i = 0; i < tokens.size(); i++) {
      if (tokens.isName(i)) {
        words.add(catalog.facts().fold(tokens.name(i)));
      }
    }
    return catalog.map().tables().values().stream()
        .filter(rule -> words.contains(catalog.facts().fold(rule.name())))
        .toList();
  }

  /** In a query only a table's place counts, so that a column may have the same name. */
  private boolean names(String table) {
    ServerFacts facts = live.current().facts();
    Predicate<String> same = name -> facts.fold(name).equals(facts.fold(table));
    if (!tokens.any(i -> tokens.isName(i) && same.test(tokens.name(i)))) {
      return false;
    }
    try {
      return !DataStatements.takes(tokens)
          || TableReferences.in(tokens).stream().map(TableName::name).anyMatch(same);
    } catch (SqlError unreadable) {
      return true;
    }
  }
}
