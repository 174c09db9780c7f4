package io.quire.gateway.console;

import static io.netty.handler.codec.http.HttpResponseStatus.BAD_REQUEST;
import static io.netty.handler.codec.http.HttpResponseStatus.NOT_FOUND;
import static io.netty.handler.codec.http.HttpResponseStatus.TOO_MANY_REQUESTS;

import io.quire.counter.query.RowDistribution;
import io.quire.counter.query.Timeline;
import io.quire.gateway.cluster.Member;
import io.quire.router.catalog.Catalog;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.config.Database;
import io.quire.router.config.User;
import io.quire.router.slowlog.SlowStatement;
import io.quire.router.txn.Steps;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.http.HttpMethod;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.json.JsonObject;
import java.time.Duration;
import java.util.Comparator;
import java.util.Locale;
import java.util.Objects;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Answers the console's requests for data. None of them takes SQL. */
final class Console {
  static final String LOGIN = "/api/login";

  private static final Pattern NUMBER = Pattern.compile("[1-9][0-9]{0,17}");
  private static final int MOST_PAGES_AT_ONCE = 4;
  private static final Duration LONGEST_STATEMENT = Duration.ofSeconds(30);

  private final Context context;
  private final GatewayStatus gateway;
  private final Logins logins;
  private final Probes probes;
  private final Exposition exposition;
  private int pagesUnderWay;

  Console(
      Context context, GatewayStatus gateway, Logins logins, Probes probes, Exposition exposition) {
    this.context = context;
    this.gateway = gateway;
    this.logins = logins;
    this.probes = probes;
    this.exposition = exposition;
  }

  Future<JsonObject> answer(HttpServerRequest request) {
    Catalog catalog = gateway.catalog().current();
    if (request.method().equals(HttpMethod.POST)) {
      return Future.succeededFuture(JsonObject.of("token", logins.open(request)));
    }
    if (request.method().equals(HttpMethod.DELETE)) {
      logins.close(request);
      return Future.succeededFuture(JsonObject.of());
    }
    User user = logins.userOf(request, catalog.map());
    return switch (request.path()) {
      case "/api/gateway" -> Future.succeededFuture(gateway(catalog, user));
      case "/api/servers" ->
          probes
              .servers(catalog.map())
              .map(all -> JsonObject.of("servers", all.stream().map(this::server).toList()));
      case "/api/slow" ->
          onThisLoop(gateway.slowLog().latest(user))
              .map(
                  all ->
                      JsonObject.of(
                          "millis", catalog.map().admin().slowMillis(),
                          "statements", all.stream().map(SlowStatement::toJson).toList()));
      case "/api/census" ->
          probes.distribution(table(request, catalog), catalog).map(Console::census);
      case "/api/page" -> page(request, table(request, catalog), user);
      default -> throw new Refusal(NOT_FOUND, "The console has no such data.");
    };
  }

  private JsonObject gateway(Catalog catalog, User user) {
    return JsonObject.of(
        "user", user.name(),
        "database", catalog.map().home().name(),
        "traffic", exposition.traffic(),
        "members", gateway.members().stream().map(Console::member).toList(),
        "tables", catalog.tables().stream().map(ShardedTable::name).sorted().toList());
  }

  private static JsonObject member(Member member) {
    return JsonObject.of(
        "address", member.address(),
        "listen", member.listen(),
        "self", member.self(),
        "health", member.health().name().toLowerCase(Locale.ROOT),
        "clients", member.clients());
  }

  private JsonObject server(Probes.ServerState server) {
    return JsonObject.of(
        "address", server.address(),
        "databases", server.databases().stream().map(Database::label).toList(),
        "version", server.ping().version(),
        "readOnly", server.ping().readOnly(),
        "millis", server.ping().millis(),
        "trouble", server.ping().trouble(),
        "open", exposition.pool("quire.pool.open", server.address()),
        "lent", exposition.pool("quire.pool.lent", server.address()),
        "waiting", exposition.pool("quire.pool.waiting", server.address()),
        "backlog", server.backlogs().values().stream().reduce(Long::sum).orElse(null));
  }

  private static JsonObject census(RowDistribution distribution) {
    Timeline timeline = distribution.timeline();
    return JsonObject.of(
        "parts",
        distribution.sizes().stream()
            .map(
                size ->
                    JsonObject.of(
                        "name", size.part().toString(), "rows", size.rows(), "exact", size.exact()))
            .toList(),
        "timeline",
        timeline == null
            ? null
            : JsonObject.of(
                "column", timeline.column(),
                "unit", timeline.unit().name().toLowerCase(Locale.ROOT),
                "starts", timeline.rows().keySet().stream().toList(),
                "rows", timeline.rows().values().stream().toList(),
                "undated", timeline.undated()));
  }

  private Future<JsonObject> page(HttpServerRequest request, ShardedTable table, User user) {
    String number = parameter(request, "page");
    if (!NUMBER.matcher(number).matches()) {
      throw new Refusal(BAD_REQUEST, "A page is a whole number from 1, of at most 18 digits.");
    }
    if (pagesUnderWay >= MOST_PAGES_AT_ONCE) {
      throw new Refusal(TOO_MANY_REQUESTS, "The console is reading other pages. Try again.");
    }
    TablePage page =
        new TablePage(table, Long.parseLong(number), parameter(request, "order").equals("desc"));
    Duration limit =
        Stream.of(user.statementTimeout(), LONGEST_STATEMENT)
            .filter(Objects::nonNull)
            .min(Comparator.naturalOrder())
            .orElseThrow();
    User reader = new User(user.name(), user.password(), /* readOnly= */ true, limit);
    String host = request.remoteAddress().hostAddress();
    pagesUnderWay++;
    return onThisLoop(Steps.attempt(() -> gateway.inSession(reader, host, page::read)))
        .andThen(ignored -> pagesUnderWay--);
  }

  private static ShardedTable table(HttpServerRequest request, Catalog catalog) {
    String name = parameter(request, "table");
    return catalog.tables().stream()
        .filter(table -> table.name().equals(name))
        .findFirst()
        .orElseThrow(() -> new Refusal(NOT_FOUND, "The gateway serves no table " + name + "."));
  }

  private static String parameter(HttpServerRequest request, String name) {
    try {
      return request.getParam(name, "");
    } catch (IllegalArgumentException garbled) {
      throw new Refusal(BAD_REQUEST, "The address is not URL-encoded.");
    }
  }

  private <T> Future<T> onThisLoop(Future<T> elsewhere) {
    return Future.fromCompletionStage(elsewhere.toCompletionStage(), context);
  }
}
