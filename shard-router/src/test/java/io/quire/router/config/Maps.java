package io.quire.router.config;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;

/** Writes maps to a folder and reads them back. */
record Maps(Path folder) {
  /** Five lines to which a test adds its own. Every password has the word hunter in it. */
  static final String START =
      """
      users: { app: { password: hunter1 } }
      home: mysql://quire:hunter2@127.0.0.1:3401/shop
      shards:
        s0: mysql://quire:hunter2@127.0.0.1:3401/shop_0
        s1: mysql://quire:hunter2@127.0.0.1:3402/shop_1
      """;

  static final Map<String, String> ENVIRONMENT =
      Map.of(
          "AWKWARD", "p@ss/w:rd %41+#${X}\\",
          "EMPTY", "",
          "SERVER", "db.internal:3310",
          "BASE", "mysql://quire:a%40b@db:3311");

  ShardMap read(String yaml) {
    return read(yaml.getBytes(UTF_8));
  }

  ShardMap read(byte[] bytes) {
    try {
      return MapReader.read(Files.write(folder.resolve("map.yaml"), bytes), ENVIRONMENT);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
