package io.quire.gateway.statement;

import io.quire.control.tracker.LiveCatalog;
import io.quire.protocol.error.Errors;
import io.quire.protocol.sql.Cursor;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.sql.Words;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.catalog.Catalog;
import io.quire.router.engine.Execution;
import io.quire.router.guard.NameGuard;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * CREATE, ALTER, DROP and their kin: finds what they name, and sends them to home or the shards.
 */
public final class DdlStatement {
  public static final Set<String> VERBS =
      Words.of("CREATE ALTER DROP TRUNCATE RENAME ANALYZE OPTIMIZE");

  private static final Set<String> OBJECTS = Words.of("TABLE TABLES INDEX VIEW");
  private static final Set<String> MAINTENANCE = Words.of("ANALYZE OPTIMIZE");
  private static final Set<String> PROGRAMS = Words.of("FUNCTION PROCEDURE TRIGGER EVENT");
  private static final Set<String> MODIFIERS =
      Words.of(
          "TEMPORARY UNIQUE FULLTEXT SPATIAL OR REPLACE ALGORITHM UNDEFINED MERGE TEMPTABLE SQL SECURITY DEFINER INVOKER LOCAL NO_WRITE_TO_BINLOG");

  private final Tokens tokens;
  private final LiveCatalog live;
  private final Execution execution;
  private final Catalog catalog;

  public DdlStatement(Tokens tokens, LiveCatalog live, Execution execution) {
    this.tokens = tokens;
    this.live = live;
    this.execution = execution;
    this.catalog = execution.catalog();
  }

  public Future<Ok> run(RowSink sink) {
    String verb = tokens.keyword(0);
    Cursor in = new Cursor(tokens, 1);
    String object = verb.equals("TRUNCATE") ? truncatedObject(in) : object(in, verb);
    boolean conditional = in.accept("IF", "EXISTS") || in.accept("IF", "NOT", "EXISTS");
    List<TableName> targets = new ArrayList<>();
    do {
      targets.add(in.tableName());
    } while (in.accept(","));
    List<TableName> others = otherTables(in.at(), object, targets);
    boolean isTable = object.startsWith("TABLE");
    Stream.concat(targets.stream(), others.stream())
        .forEach(table -> NameGuard.check(table, catalog));
    targets.forEach(table -> ListingGuard.refuseChange(table, catalog));
    TableName altered = alteredTable(object, targets.get(0), in.at());
    if (altered != null && catalog.isMapped(altered.name())) {
      return new ShardedAlter(new ParsedAlter(tokens, altered), live, execution)
          .prepare()
          .compose(this::afterCommit);
    }
    NameGuard.requireNoneSharded(others, catalog, verb + " " + object);
    if (!verb.equals("CREATE") && !object.equals("VIEW")) {
      NameGuard.requireNoneMapped(
          others.stream()
              .filter(table -> !tokens.is(table.span().from() - 1, "REFERENCES"))
              .toList(),
          catalog,
          verb + " " + object);
    }
    if (isTable && MAINTENANCE.contains(verb) && in.atEnd()) {
      return commitFirst()
          .compose(ignored -> new ShardedMaintenance(tokens, live, execution).run(targets))
          .compose(
              ignored ->
                  execution
                      .transactions()
                      .onHome(
                          execution.settings(),
                          home -> new HomeStatement(tokens, true).send(home, execution, sink)));
    }
    boolean temporary = tokens.is(1, "TEMPORARY");
    if (isTable
        && !temporary
        && Set.of("CREATE", "DROP", "TRUNCATE").contains(verb)
        && targets.stream().anyMatch(table -> catalog.isMapped(table.name()))) {
      return new ShardedDdl(tokens, live, execution)
          .prepare(targets, conditional, in)
          .compose(this::afterCommit);
    }
    if (isTable || object.equals("VIEW")) {
      NameGuard.requireNoneMapped(
          targets, catalog, verb + (temporary ? " TEMPORARY " : " ") + object);
    }
    HomeStatement statement = new HomeStatement(tokens, true);
    if (temporary) {
      return statement.run(execution, sink);
    }
    boolean mayMatter =
        !catalog.homeObjects().misled().isEmpty()
            || PROGRAMS.contains(object)
            || object.equals("VIEW");
    return commitFirst()
        .compose(
            ignored ->
                execution
                    .transactions()
                    .onHome(execution.settings(), home -> statement.send(home, execution, sink)))
        .compose(ok -> mayMatter ? live.refreshHomeObjects().map(ok) : Future.succeededFuture(ok));
  }

  /** The table of an ALTER TABLE, CREATE INDEX or DROP INDEX. */
  private @Nullable TableName alteredTable(String object, TableName target, int rest) {
    if (tokens.is(0, "ALTER")) {
      return tokens.is(1, "TABLE") ? target : null;
    }
    int on = tokens.find(new Span(rest, tokens.size()), Set.of("ON"));
    return object.equals("INDEX") && tokens.isName(on + 1)
        ? new Cursor(tokens, on + 1).tableName()
        : null;
  }

  private Future<Ok> afterCommit(Supplier<Future<Ok>> change) {
    return commitFirst().compose(ignored -> change.get());
  }

  private Future<Void> commitFirst() {
    return execution
        .transactions()
        .commit()
        .compose(
            ignored ->
                Boolean.TRUE.equals(execution.settings().characteristics().readOnly())
                    ? Future.failedFuture(Errors.readOnlyTransaction())
                    : Future.succeededFuture());
  }

  private static String truncatedObject(Cursor in) {
    in.accept("TABLE");
    return "TABLE";
  }

  /** A stored program's body could reach anything, so they may only be dropped. */
  private String object(Cursor in, String verb) {
    while (!in.acceptAny(MODIFIERS).isEmpty() && in.accept("=")) {}
    String object = tokens.keyword(in.at());
    if (!OBJECTS.contains(object) && !(verb.equals("DROP") && PROGRAMS.contains(object))) {
      throw new Cursor(tokens, 0).unexpected();
    }
    in.accept(object);
    return object;
  }

  /** The tables that the statement names after its targets. */
  private List<TableName> otherTables(int from, String object, List<TableName> targets) {
    List<TableName> found = new ArrayList<>(NameGuard.check(tokens, catalog));
    found.removeAll(targets);
    boolean renames = tokens.is(0, "RENAME") || tokens.is(0, "ALTER");
    for (int i = from; i < tokens.size(); i++) {
      boolean precedesTable =
          switch (tokens.keyword(i)) {
            case "LIKE" -> i == from || (i == from + 1 && tokens.is(from, "("));
            case "ON" -> object.equals("INDEX");
            case "RENAME" -> renames;
            case "TO", "AS" -> tokens.is(0, "RENAME") || tokens.is(i - 1, "RENAME");
            default -> false;
          };
      if (precedesTable && tokens.isName(i + 1)) {
        found.add(new Cursor(tokens, i + 1).tableName());
      }
    }
    return found;
  }
}
