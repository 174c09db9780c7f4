package io.quire.router.planner;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.quire.protocol.sql.Dialect;
import io.quire.protocol.sql.Limit;
import io.quire.protocol.sql.RowAccess;
import io.quire.protocol.statement.Statement;
import io.quire.protocol.wire.ColumnDefinition;
import io.quire.router.backend.Signature;
import io.quire.router.backend.Variables;
import io.quire.router.catalog.Catalog;
import io.quire.router.catalog.ForeignKeyBypasses;
import io.quire.router.catalog.ForeignKeys;
import io.quire.router.catalog.HomeObjects;
import io.quire.router.catalog.ServerFacts;
import io.quire.router.catalog.SessionDefaults;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.catalog.Views;
import io.quire.router.config.MapReader;
import io.quire.router.config.ShardMap;
import io.quire.router.config.TableRule;
import io.quire.router.engine.Operator;
import io.quire.router.gather.GatherRule;
import io.quire.router.schema.Collation;
import io.quire.router.schema.Column;
import io.quire.router.schema.Index;
import io.quire.router.schema.TableSchema;
import io.quire.router.sharding.KeyType;
import io.quire.router.sharding.Placement;
import io.quire.router.txn.Characteristics;
import io.quire.router.txn.Isolation;
import io.quire.router.txn.Settings;
import io.quire.router.txn.Visibility;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** A catalog and a session in memory, for planning without a server. */
public final class Shop {
  private static final String MAP =
      """
      users: { app: { password: secret } }
      home: mysql://quire:secret@127.0.0.1:3401/shop
      shards:
        s0: mysql://quire:secret@127.0.0.1:3401/shop_0
        s1: mysql://quire:secret@127.0.0.1:3402/shop_1
      tables:
        orders:
          method: mod
          shard_key: user_id
          physical: [s0.orders_0, s0.orders_1, s1.orders_2, s1.orders_3]
        payments:
          method: mod
          shard_key: user_id
          physical: [s0.payments_0, s0.payments_1, s1.payments_2, s1.payments_3]
        invoices:
          method: mod
          shard_key: id
          physical: [s0.invoices_0, s1.invoices_1]
        regions:
          method: broadcast
        tags:
          method: hash
          shard_key: name
          physical: [s0.tags_0, s1.tags_1]
      """;

  private static final Column CREATED =
      new Column("create_time", "datetime", "datetime", 0, 0, null, false, "");

  /** Every table has these columns, and so has a plain one. */
  private static final TableSchema SCHEMA =
      new TableSchema(
          "InnoDB",
          "utf8mb4_0900_ai_ci",
          List.of(
              integer("id"),
              integer("user_id"),
              integer("amount"),
              CREATED,
              new Column("paid_at", "timestamp", "timestamp", 0, 0, null, false, ""),
              new Column(
                  "name",
                  "varchar",
                  "varchar(20)",
                  20,
                  0,
                  new Collation("utf8mb4_0900_ai_ci", "utf8mb4", "", true),
                  false,
                  "")),
          List.of(new Index("PRIMARY", List.of("id"), true, List.of(new Index.Key("id", false)))));

  private static final Variables VARIABLES =
      Variables.over(Map.of()).with("sql_mode", "STRICT_TRANS_TABLES").with("time_zone", "SYSTEM");

  /** In autocommit, with nothing set. */
  public static final SessionView SESSION = session(Limit.NONE, false, false);

  public static final Catalog CATALOG = catalog();

  private Shop() {}

  public static SessionView session(Limit selectLimit, boolean inTransaction, boolean stale) {
    Settings settings =
        new Settings(
            VARIABLES, !inTransaction, new Characteristics(Isolation.REPEATABLE_READ, false));
    return new SessionView(
        settings,
        selectLimit,
        Isolation.REPEATABLE_READ,
        inTransaction,
        false,
        true,
        stale,
        (tables, readsPlain, access) ->
            access == RowAccess.CONSISTENT ? Visibility.SNAPSHOT : Visibility.LOCKED);
  }

  public static Statement statement(String sql) {
    return Statement.parse(sql.getBytes(UTF_8), Dialect.of("utf8mb4", "", 80402));
  }

  /** One for queries. */
  public static Planner planner(SelectRule... rules) {
    WritePlanner noWrites =
        (statement, context) -> {
          throw statement.unsupported();
        };
    return new Planner(List.of(rules), new GatherRule(), noWrites);
  }

  public static Operator plan(String sql) {
    return ready(planner(), sql, SESSION).plan();
  }

  /** Plans as the gateway does, and answers in home's place. */
  public static PlanResult.Ready<Operator> ready(Planner planner, String sql, SessionView session) {
    Statement statement = statement(sql);
    Inputs inputs = Inputs.NONE;
    PlanResult<Operator> result = planner.plan(statement, CATALOG, session, inputs);
    while (result instanceof PlanResult.Incomplete<Operator> incomplete) {
      for (Input<?> input : incomplete.missing()) {
        inputs = answered(inputs, input);
      }
      result = planner.plan(statement, CATALOG, session, inputs);
    }
    return (PlanResult.Ready<Operator>) result;
  }

  /** Home accepts every statement, and says that it has two integer columns. */
  static Inputs answered(Inputs inputs, Input<?> input) {
    if (input instanceof Input.Description description) {
      List<byte[]> columns = List.of(ColumnDefinition.count("a"), ColumnDefinition.count("b"));
      return inputs.with(description, new Signature(List.of(), columns));
    }
    PlainTables plain = (PlainTables) input;
    return inputs.with(
        plain,
        plain.names().stream()
            .collect(Collectors.toMap(name -> name, name -> new Relation(name, SCHEMA, null))));
  }

  private static Column integer(String name) {
    return new Column(name, "bigint", "bigint", 0, 0, null, false, "");
  }

  private static Catalog catalog() {
    ShardMap map = map();
    Map<String, ShardedTable> tables = new HashMap<>();
    map.tables().forEach((name, rule) -> tables.put(name, table(rule)));
    ServerFacts facts =
        new ServerFacts(
            "8.4.2",
            false,
            new SessionDefaults(VARIABLES, VARIABLES, false),
            Duration.ZERO,
            "transaction_isolation",
            "transaction_read_only",
            Map.of());
    HomeObjects objects =
        new HomeObjects(
            List.of(),
            Set.of("DISCOUNT"),
            Set.of(),
            false,
            Set.of(),
            Map.of(),
            Views.NONE,
            Set.of(),
            ForeignKeys.NONE,
            ForeignKeyBypasses.NONE);
    return new Catalog(
        map,
        facts,
        () -> {
          throw new AssertionError("Planning has drawn ids");
        },
        () -> {
          throw new AssertionError("Planning has looked for moved rows");
        },
        tables,
        Map.of(),
        objects);
  }

  /** The id of an invoice is generated. */
  private static ShardedTable table(TableRule rule) {
    List<Column> columns = new ArrayList<>(SCHEMA.columns());
    if (rule.name().equals("invoices")) {
      columns.set(0, new Column("id", "bigint", "bigint", 0, 0, null, false, "auto_increment"));
    }
    TableSchema schema =
        new TableSchema(SCHEMA.engine(), SCHEMA.collation(), columns, SCHEMA.indexes());
    List<TableShard> parts =
        IntStream.range(0, rule.physical().size())
            .mapToObj(i -> new TableShard(i, rule.physical().get(i), schema, Map.of()))
            .toList();
    Placement placement =
        rule.isBroadcast()
            ? null
            : new Placement(
                rule.method(),
                new KeyType(requireNonNull(schema.column(requireNonNull(rule.shardKey())))),
                parts.size(),
                List.of());
    return new ShardedTable(
        rule, schema, parts, placement, List.of(CREATED, columns.get(0)), false, null);
  }

  private static ShardMap map() {
    try {
      Path file = Files.createTempFile("map", ".yaml");
      try {
        return MapReader.read(Files.writeString(file, MAP), Map.of());
      } finally {
        Files.delete(file);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
