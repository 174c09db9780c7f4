package io.quire.gateway.statement;

import static java.util.stream.Collectors.joining;

import io.quire.control.tracker.LiveCatalog;
import io.quire.protocol.error.DdlErrors;
import io.quire.protocol.error.Errors;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.sql.ddl.Ddl;
import io.quire.protocol.sql.ddl.TableSource;
import io.quire.protocol.statement.DefinitionStatement;
import io.quire.protocol.statement.Statement;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.backend.Connection;
import io.quire.router.backend.Variables;
import io.quire.router.catalog.Catalog;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.config.PhysicalTable;
import io.quire.router.engine.Execution;
import io.quire.router.engine.LogicalNames;
import io.quire.router.guard.NameGuard;
import io.quire.router.metadata.DictionaryQueries;
import io.quire.router.metadata.OwnNames;
import io.quire.router.schema.ShownTable;
import io.quire.router.txn.Settings;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BiFunction;
import java.util.regex.Pattern;

/**
 * CREATE TABLE with LIKE or a query, where home cannot do it alone. MySQL says what the definition
 * is, an ordinary CREATE TABLE makes the table, and an ordinary INSERT fills it.
 */
final class CreateFromSource {
  /** The temporary table by which home tells the columns of a query. */
  private static final String MODEL = OwnNames.PREFIX + "_model";

  private static final int TABLE_EXISTS = 1050;

  /** The options that LIKE leaves out. */
  private static final Pattern NOT_COPIED =
      Pattern.compile(
          "(?<= ENGINE=\\w{1,20}) AUTO_INCREMENT=\\d+| (DATA|INDEX) DIRECTORY ?= ?'[^']*'");

  /** In an ENUM or SET, MySQL prints a character beyond utf8mb3 as "?". */
  private static final Pattern LOST_MEMBER =
      Pattern.compile("(?m)^  `(?:[^`]|``)++` (?:enum|set)\\((?:'[^'?]*+',?)*+'[^'?]*+\\?");

  /** In an expression's string, it prints each byte that is no part of utf8mb3 so. */
  private static final Pattern LOST_BYTES =
      Pattern.compile(
          "\\b_(?:utf8mb[34]'(?:[^'\\\\?]++|\\\\.|\\?{1,3}+(?!\\?))*+|(?!utf8)[a-z0-9]++'(?:[^'\\\\?]++|\\\\.)*+)\\?");

  private final DefinitionStatement statement;
  private final Ddl.CreateTable create;
  private final TableSource source;
  private final LiveCatalog live;
  private final Execution execution;
  private final Catalog catalog;
  private final BiFunction<Statement, Execution, Future<Ok>> dispatcher;
  private boolean existed;

  /** Takes what runs a statement as if the client had sent it. */
  CreateFromSource(
      DefinitionStatement statement,
      Ddl.CreateTable create,
      ShardedDdl ddl,
      BiFunction<Statement, Execution, Future<Ok>> dispatcher) {
    this.statement = statement;
    this.create = create;
    this.source = TableSource.of(statement.text(), create);
    this.live = ddl.live();
    this.execution = ddl.execution();
    this.catalog = execution.catalog();
    this.dispatcher = dispatcher;
  }

  /** Takes the other tables that the statement names. Home has all of a broadcast table. */
  static boolean isNeeded(Ddl.CreateTable create, List<TableName> sources, Catalog catalog) {
    return (create.like() != null || !create.query().isEmpty())
        && (catalog.isMapped(create.table().name())
            || sources.stream()
                .anyMatch(
                    table -> catalog.isMapped(table.name()) && !catalog.isBroadcast(table.name())));
  }

  /** Refuses what it cannot do, before anything is committed. */
  void check(List<TableName> sources) {
    if (NameGuard.namesListing(sources, catalog)) {
      throw Errors.unsupported("a listing in CREATE TABLE");
    }
    if (create.orReplace()) {
      throw statement.unsupported();
    }
    if (create.temporary()) {
      NameGuard.requireNoneMapped(create.targets(), catalog, "CREATE TEMPORARY TABLE");
    }
    if (create.foreignKeys().stream().anyMatch(key -> !key.inline())) {
      throw Errors.unsupported(
          "AS SELECT together with this foreign key", "Create the table first, and then fill it.");
    }
    if (create.like() != null && !source.rest().isEmpty()) {
      throw statement.unsupported(source.rest());
    }
    String name = create.table().name();
    // The INSERT would fill or read the temporary table, where MySQL means the other.
    if (create.like() == null
        && (create.temporary()
            ? sources.stream().anyMatch(table -> table.name().equalsIgnoreCase(name))
            : execution.resources().mayBeTemporary(name))) {
      throw Errors.unsupported(
          "AS SELECT where " + name + " may name both a temporary table and another",
          "Give the temporary table another name.");
    }
  }

  Future<Ok> run() {
    TableName like = create.like();
    return like == null ? fromQuery() : like(like);
  }

  /** The stub of an adopted table lacks its checks, options and partitions. */
  private Future<Ok> like(TableName model) {
    ShardedTable table = catalog.isMapped(model.name()) ? catalog.table(model.name()) : null;
    Future<String> definition;
    if (table == null || table.isUnion() || table.change() != null) {
      definition =
          execution
              .transactions()
              .onHome(execution.settings(), home -> shown(home, SqlBuilder.quoted(model.name())));
    } else {
      PhysicalTable first = table.parts().get(0).table();
      String name =
          SqlBuilder.quoted(first.database().name()) + "." + SqlBuilder.quoted(first.name());
      definition =
          execution
              .transactions()
              .aside(first.server(), execution.settings(), shard -> shown(shard, name));
    }
    return definition.compose(
        text -> {
          if (!text.startsWith("CREATE TABLE") && !text.startsWith("CREATE TEMPORARY TABLE")) {
            throw DdlErrors.notBaseTable(catalog.map().home().name(), model.name());
          }
          ShownTable shown = ShownTable.of(text);
          // MySQL gives the checks of a copy new names.
          List<String> elements = new ArrayList<>(shown.columnsAndIndexes());
          elements.addAll(shown.checks().values());
          return define(elements, NOT_COPIED.matcher(shown.options()).replaceAll(""));
        });
  }

  private Future<Ok> fromQuery() {
    AtomicInteger selected = new AtomicInteger();
    return execution
        .transactions()
        .onHome(execution.settings(), home -> model(home, selected))
        .recover(
            failure ->
                Future.failedFuture(
                    LogicalNames.reworded(
                        failure, text -> text.replace(MODEL, create.table().name()))))
        .compose(
            shown -> {
              List<String> elements = new ArrayList<>(shown.columnsAndIndexes());
              shown
                  .checks()
                  .forEach(
                      (name, check) ->
                          elements.add(
                              name.startsWith(MODEL)
                                  ? check
                                  : "CONSTRAINT " + SqlBuilder.quoted(name) + " " + check));
              // The columns that only the statement's own list has come first.
              List<String> columns = shown.columnNames();
              List<String> filled =
                  columns.subList(columns.size() - selected.get(), columns.size());
              // The model has the default engine of temporary tables.
              String options =
                  source.namesEngine()
                      ? shown.options()
                      : shown.options().replaceFirst(" ENGINE=\\w+", "");
              return define(elements, options)
                  .compose(
                      ok -> existed ? Future.succeededFuture(ok) : fill(filled, ok.warnings()));
            });
  }

  /** The query reads stubs here, and gives no row. */
  private Future<ShownTable> model(Connection home, AtomicInteger selected) {
    SqlBuilder empty = sql().add("(").add(source.query()).add(") LIMIT 0");
    byte[] model =
        sql()
            .add("CREATE TEMPORARY TABLE " + MODEL + " ")
            .add(source.definition())
            .add(" AS ")
            .add(empty.build())
            .build();
    RowSink counter =
        new RowSink() {
          @Override
          public void columns(List<byte[]> definitions) {
            selected.set(definitions.size());
          }

          @Override
          public void row(byte[] row) {}
        };
    return home.query(empty.build(), counter)
        .compose(ignored -> home.query(model, RowSink.DISCARD))
        .compose(
            ignored ->
                shown(home, MODEL).eventually(() -> home.require("DROP TEMPORARY TABLE " + MODEL)))
        .map(ShownTable::of);
  }

  private Future<Ok> define(List<String> elements, String options) {
    SqlBuilder sql =
        sql()
            .add(create.temporary() ? "CREATE TEMPORARY TABLE " : "CREATE TABLE ")
            .add(create.table().span())
            .add(" (" + String.join(",\n", elements) + ")" + options);
    return dispatcher
        .apply(parse(sql), execution)
        .recover(
            failure -> {
              if (!source.ifNotExists()
                  || !(failure instanceof SqlError error && error.code() == TABLE_EXISTS)) {
                return Future.failedFuture(failure);
              }
              existed = true;
              execution.diagnostics().noteWarning("Note", "1050", error.text());
              return Future.succeededFuture(Ok.withWarnings(1));
            });
  }

  /** As in MySQL, no table is left if a row is refused. */
  private Future<Ok> fill(List<String> columns, int warnings) {
    SqlBuilder insert =
        sql()
            .add(
                switch (source.duplicates()) {
                  case REFUSE -> "INSERT INTO ";
                  case IGNORE -> "INSERT IGNORE INTO ";
                  case REPLACE -> "REPLACE INTO ";
                })
            .add(create.table().span())
            .add(columns.stream().collect(joining(", ", " (", ") ")))
            .add(source.query());
    SqlBuilder drop =
        sql()
            .add(create.temporary() ? "DROP TEMPORARY TABLE " : "DROP TABLE ")
            .add(create.table().span());
    Execution filling = afterCreation();
    return Steps.attempt(() -> dispatcher.apply(parse(insert), filling))
        .map(
            ok -> {
              execution.diagnostics().absorb(filling.diagnostics());
              return new Ok(
                  ok.affectedRows(),
                  ok.insertId(),
                  ok.status(),
                  ok.warnings() + warnings,
                  ok.info());
            })
        .recover(
            failure ->
                dispatcher
                    .apply(parse(drop), afterCreation())
                    .transform(ignored -> Future.failedFuture(failure)));
  }

  /** Only the rows of a temporary table belong to the client's transaction. */
  private Execution afterCreation() {
    Settings client = execution.settings();
    return new Execution(
        execution.context(),
        live.current(),
        execution.transactions(),
        execution.resources(),
        create.temporary()
            ? client
            : new Settings(client.variables(), true, client.characteristics()));
  }

  /** Some SQL modes and character sets would leave parts of the definition out. */
  private Future<String> shown(Connection connection, String table) {
    Variables whole =
        execution
            .settings()
            .variables()
            .with("sql_mode", "")
            .with("sql_quote_show_create", "1")
            .with("character_set_results", "utf8mb4");
    return connection
        .assume(whole)
        .compose(same -> DictionaryQueries.definition(same, table))
        .map(this::requireWritable);
  }

  private String requireWritable(String definition) {
    if (LOST_MEMBER.matcher(definition).find() || LOST_BYTES.matcher(definition).find()) {
      throw Errors.unsupported(
          "copying an ENUM, SET or expression in which MySQL may show other characters as \"?\"",
          "Create the table with its columns, and then fill it.");
    }
    if (!statement.text().dialect().charset().newEncoder().canEncode(definition)
        || (execution.hasMode("NO_BACKSLASH_ESCAPES") && definition.contains("\\"))) {
      throw Errors.unsupported(
          "copying this definition in the session's character set or SQL mode",
          "Use utf8mb4, without NO_BACKSLASH_ESCAPES.");
    }
    return definition;
  }

  private SqlBuilder sql() {
    return new SqlBuilder(statement.text());
  }

  private Statement parse(SqlBuilder sql) {
    return Statement.parse(sql.build(), statement.text().dialect());
  }
}
