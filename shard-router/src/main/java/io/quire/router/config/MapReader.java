package io.quire.router.config;

import java.nio.file.Path;
import java.time.Duration;
import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Reads a shard map, and refuses whatever can be seen to be wrong without asking a server. */
public final class MapReader {
  private static final Endpoint DEFAULT_LISTEN = new Endpoint("127.0.0.1", 3307);
  private static final String HOME = "home";
  private static final Duration RANK_REBUILD = Duration.ofMinutes(5);
  private static final List<String> KEYS =
      List.of(
          "listen",
          "admin",
          "slow_millis",
          "read_only",
          "tls",
          "users",
          HOME,
          "shards",
          "tables",
          "listings",
          "redis",
          "cluster",
          "snapshot",
          "cross_server_writes",
          "rank_rebuild",
          "limits");

  private MapReader() {}

  /**
   * Reads the map in {@code file}.
   *
   * @param environment the variables that values may refer to
   * @throws MapException at the first mistake, or if the file cannot be read
   */
  public static ShardMap read(Path file, Map<String, String> environment) {
    return read(file, environment, /* forceReadOnly= */ false);
  }

  /** As {@link #read(Path, Map)}, for a command line that may overrule {@code read_only}. */
  public static ShardMap read(Path file, Map<String, String> environment, boolean forceReadOnly) {
    SourceLocation start = new SourceLocation(file.toString(), 1, Section.ROOT);
    Section map =
        Section.of(
            new ConfigValue(MapFile.parse(file), start, new EnvironmentVariables(environment)),
            KEYS);
    boolean readOnly = map.find("read_only").map(ConfigValue::flag).orElse(false) || forceReadOnly;
    ClientTls tls = map.find("tls").map(ClientTls::read).orElse(null);

    Endpoint listen = map.find("listen").map(Addresses::listener).orElse(DEFAULT_LISTEN);

    Map<String, User> users =
        users(
            map.require("users", "Add one, as in users: { app: { password: secret } }."), readOnly);
    Database home =
        Addresses.database(
            HOME, map.require(HOME, "Add home: mysql://user:password@host:port/database."));
    Map<String, Database> shards = map.find("shards").map(MapReader::shards).orElse(Map.of());
    if (readOnly) {
      requireApart(home, shards.values());
    }
    TablesReader tablesReader = new TablesReader(home, shards);
    Map<String, TableRule> tables = map.find("tables").map(tablesReader::read).orElse(Map.of());
    Map<String, ListingRule> listings = new LinkedHashMap<>();
    map.find("listings")
        .map(Section::ofNames)
        .map(Section::entries)
        .orElse(Map.of())
        .forEach(
            (name, listing) -> {
              tablesReader.declare(name, listing.line());
              listings.put(name, ListingRule.read(name, listing));
            });

    Limits limits = map.find("limits").map(LimitsReader::read).orElse(Limits.DEFAULT);
    return new ShardMap(
        readOnly,
        listen,
        Admin.read(map),
        tls,
        users,
        home,
        shards,
        tables,
        Collections.unmodifiableMap(listings),
        map.find("cluster").map(ClusterRule::read).orElse(null),
        map.find("redis").map(RedisServers::read).orElse(null),
        limits,
        TransactionRules.read(map),
        rankRebuild(map),
        Timeouts.read(environment));
  }

  private static @Nullable Duration rankRebuild(Section map) {
    ConfigValue given = map.find("rank_rebuild").orElse(null);
    return given == null
        ? RANK_REBUILD
        : given.text().matches("(?i)off|false") ? null : Durations.read(given);
  }

  private static void requireApart(Database home, Collection<Database> shards) {
    for (Database shard : shards) {
      if (Addresses.same(shard, home)) {
        throw home.line()
            .refuse(
                "Home is also the shard "
                    + shard.label()
                    + ", where a read-only gateway creates nothing.",
                "Give home a database of its own for Quire's stub tables and records; an empty one will do.");
      }
    }
  }

  private static Map<String, User> users(ConfigValue value, boolean readOnly) {
    Map<String, User> users = new LinkedHashMap<>();
    Section.ofNames(value)
        .entries()
        .forEach((name, entry) -> users.put(name, user(name, entry, readOnly)));
    if (users.isEmpty()) {
      throw value.refuse(
          "There are no users, so nobody could log in.",
          "Add one, as in app: { password: secret }.");
    }
    return Collections.unmodifiableMap(users);
  }

  private static User user(String name, ConfigValue value, boolean readOnly) {
    Section entry = Section.ofSecrets(value, List.of("password", "read_only", "statement_timeout"));
    ConfigValue password = entry.require("password", "Add one, or password: \"\" for none.");
    // A secret that failed to reach the environment must not open the gateway to everyone.
    if (password.text().isEmpty() && !password.written().isEmpty()) {
      throw password.refuse(
          "The environment gives an empty password.",
          "Set the variable, or write password: \"\" to allow logins without one.");
    }
    return new User(
        name,
        password.text(),
        entry.find("read_only").map(ConfigValue::flag).orElse(false) || readOnly,
        entry.find("statement_timeout").map(Durations::read).orElse(null));
  }

  private static Map<String, Database> shards(ConfigValue value) {
    Map<String, Database> shards = new LinkedHashMap<>();
    for (Map.Entry<String, ConfigValue> entry : Section.ofNames(value).entries().entrySet()) {
      String label = entry.getKey();
      ConfigValue url = entry.getValue();
      if (!ConfigValue.checkName(label, url.line()).matches("[\\p{L}\\p{N}_-]+")
          || label.equals(HOME)) {
        throw url.refuse(
            "A shard cannot have this name.",
            "Use letters, digits, _ and -, and not the name home.");
      }
      Database shard = Addresses.database(label, url);
      for (Database earlier : shards.values()) {
        if (Addresses.same(shard, earlier)) {
          throw url.refuse(
              "This is the same database as the shard " + earlier.label() + ".",
              "Declare it once; one shard can hold many physical tables.");
        }
      }
      shards.put(label, shard);
    }
    return Collections.unmodifiableMap(shards);
  }
}
