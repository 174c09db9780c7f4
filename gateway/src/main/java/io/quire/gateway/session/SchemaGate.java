package io.quire.gateway.session;

import io.quire.control.lease.Lease;
import io.quire.control.tracker.LiveCatalog;
import io.quire.control.tracker.SchemaChangeListener;
import io.quire.protocol.error.ClusterErrors;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.statement.Statement;
import io.quire.protocol.statement.Verb;
import io.quire.router.catalog.Catalog;
import io.quire.router.catalog.ForeignKeyGraph;
import io.quire.router.catalog.ServerFacts;
import io.quire.router.config.TableRule;
import io.vertx.core.Context;
import io.vertx.core.Future;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/** Holds a statement back until the catalog is known to be current for the tables that it names. */
record SchemaGate(Statement statement, LiveCatalog live, Context context) {
  /** These reach no table, and must work whatever has become of home. */
  private static final Set<Verb> EXEMPT =
      EnumSet.of(
          Verb.BEGIN,
          Verb.COMMIT,
          Verb.ROLLBACK,
          Verb.SAVEPOINT,
          Verb.RELEASE,
          Verb.KILL,
          Verb.UNLOCK,
          Verb.USE,
          Verb.RELOAD);

  Future<?> pass() {
    Lease lease = live.lease();
    SchemaChangeListener listener = live.listener();
    if ((lease.isHeld()
            && listener.isLevel()
            && listener.unlisted().isEmpty()
            && live.homeWatch().isCurrent())
        || EXEMPT.contains(statement.verb())) {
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
    // Foreign keys are read with home's objects.
    boolean needsKeys = statement.verb() != Verb.SELECT && statement.verb() != Verb.SET;
    return needsKeys && !live.homeWatch().isCurrent()
        ? live.homeWatch().awaitCurrent()
        : Future.succeededFuture();
  }

  /**
   * Every table whose name occurs, or that a foreign key leads to. One too many only costs time.
   */
  private List<TableRule> rules() {
    Catalog catalog = live.current();
    Set<String> words =
        statement.facts().identifiers().stream()
            .flatMap(
                each ->
                    catalog
                        .homeObjects()
                        .views()
                        .withSources(catalog.facts().fold(each.name()))
                        .stream())
            .collect(Collectors.toCollection(HashSet::new));
    if (statement.verb().writes() || statement.verb() == Verb.LOAD) {
      ForeignKeyGraph graph = ForeignKeyGraph.of(catalog);
      List.copyOf(words).stream()
          .filter(catalog.foreignKeys()::involves)
          .forEach(table -> words.addAll(graph.usedWith(table)));
    }
    return catalog.map().tables().values().stream()
        .filter(rule -> words.contains(catalog.facts().fold(rule.name())))
        .toList();
  }

  /** In a query only a table's place counts, so that a column may have the same name. */
  private boolean names(String table) {
    ServerFacts facts = live.current().facts();
    Predicate<String> same = name -> facts.fold(name).equals(facts.fold(table));
    if (!statement.facts().mentions(same)) {
      return false;
    }
    try {
      return !statement.verb().isData()
          || statement.facts().tables().stream().map(TableName::name).anyMatch(same);
    } catch (SqlError unreadable) {
      return true;
    }
  }
}
