package io.quire.it.rig;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.net.URLEncoder;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.Arrays;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;

/** Speaks HTTP to a gateway's admin port. */
public record AdminClient(String url) {
  private static final Pattern ADDRESS = Pattern.compile("console is at (https?://\\S+/)");
  private static final HttpClient HTTP =
      HttpClient.newBuilder()
          .version(HttpClient.Version.HTTP_1_1)
          .proxy(HttpClient.Builder.NO_PROXY)
          .build();

  /** A response, without the line end after a message. */
  public record Reply(int status, String body) {
    public JsonObject json() {
      assertThat(status).as(body).isEqualTo(200);
      return new JsonObject(body);
    }
  }

  public static AdminClient of(Deployment deployment) {
    Program gateway = deployment.process();
    Await.until("the gateway logs its admin port", () -> ADDRESS.matcher(gateway.log()).find());
    return namedIn(gateway.log());
  }

  public static AdminClient namedIn(String output) {
    MatchResult found = ADDRESS.matcher(output).results().findFirst().orElseThrow();
    return new AdminClient(found.group(1));
  }

  public Reply get(String path) {
    return send("GET", path, "");
  }

  public Reply logIn(String user, String password) {
    return send(
        "POST",
        "api/login",
        "Password " + URLEncoder.encode(user, UTF_8) + ":" + URLEncoder.encode(password, UTF_8));
  }

  /** What the console sends as its Authorization after this login. */
  public String bearer(String user, String password) {
    return "Bearer " + logIn(user, password).json().getString("token");
  }

  /** The sum of a metric's series that have all these labels, such as {@code kind="select"}. */
  public double metric(String name, String... labels) {
    return get("metrics")
        .body
        .lines()
        .filter(line -> line.startsWith(name + "{") || line.startsWith(name + " "))
        .filter(line -> Arrays.stream(labels).allMatch(line::contains))
        .mapToDouble(line -> Double.parseDouble(line.substring(line.lastIndexOf(' ') + 1)))
        .sum();
  }

  public Reply send(String method, String path, String authorization) {
    HttpRequest request =
        HttpRequest.newBuilder(URI.create(url + path))
            .method(method, HttpRequest.BodyPublishers.noBody())
            .header("Authorization", authorization)
            .timeout(Await.PATIENCE)
            .build();
    try {
      HttpResponse<String> response = HTTP.send(request, HttpResponse.BodyHandlers.ofString());
      return new Reply(response.statusCode(), response.body().strip());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new AssertionError(e);
    }
  }
}
