package io.quire.gateway.console;

import static io.netty.handler.codec.http.HttpResponseStatus.NOT_FOUND;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.InputStream;

/** A file of the console, in the jar. Only those named here are served, and none holds data. */
record Asset(String resource) {
  private static final String OWN = "/console";
  private static final String UPLOT = "/META-INF/resources/webjars/uplot/1.6.30/dist";

  static Asset at(String path) {
    return new Asset(
        switch (path) {
          case "/" -> OWN + "/index.html";
          case "/console.css",
              "/icon.svg",
              "/api.js",
              "/charts.js",
              "/dom.js",
              "/main.js",
              "/overview.js",
              "/tables.js" ->
              OWN + path;
          case "/uPlot.iife.min.js", "/uPlot.min.css" -> UPLOT + path;
          default -> throw new Refusal(NOT_FOUND, "The admin port has /, /health and /metrics.");
        });
  }

  String type() {
    return switch (resource.substring(resource.lastIndexOf('.'))) {
      case ".html" -> "text/html; charset=utf-8";
      case ".css" -> "text/css; charset=utf-8";
      case ".js" -> "text/javascript; charset=utf-8";
      default -> "image/svg+xml";
    };
  }

  String read() throws IOException {
    try (InputStream in = requireNonNull(Asset.class.getResourceAsStream(resource), resource)) {
      return new String(in.readAllBytes(), UTF_8);
    }
  }
}
