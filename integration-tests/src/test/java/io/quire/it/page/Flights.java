package io.quire.it.page;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import io.quire.it.rig.Workspace;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.LocalDateTime;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.Stream;
import java.util.zip.GZIPInputStream;

/** The flights that left New York in 2013 if their file is present, else rows skewed like them. */
final class Flights {
  static final String DEFINITION =
      """
      id BIGINT NOT NULL PRIMARY KEY, create_time DATETIME NOT NULL, carrier CHAR(2) NOT NULL,
      flight INT NOT NULL, tailnum VARCHAR(6), origin CHAR(3) NOT NULL, dest CHAR(3) NOT NULL,
      dep_delay INT, distance INT NOT NULL, KEY by_time (create_time, id)""";

  private static final Path FILE = Workspace.ROOT.resolveSibling("shared/data/flights.tsv.gz");
  private static final int GENERATED_ROWS = 200_000;
  private static final List<String> CARRIERS =
      List.of("UA", "B6", "EV", "DL", "AA", "MQ", "US", "9E", "WN", "VX", "FL", "HA");
  private static final List<String> ORIGINS = List.of("EWR", "JFK", "LGA");

  private Flights() {}

  /** Each row as the SQL of its values. */
  static List<String> rows() throws IOException {
    boolean real = Files.exists(FILE);
    System.out.println(real ? "Flights: read from " + FILE : "Flights: generated");
    return real ? read() : generate();
  }

  private static List<String> read() throws IOException {
    try (BufferedReader lines =
        new BufferedReader(
            new InputStreamReader(new GZIPInputStream(Files.newInputStream(FILE)), UTF_8))) {
      return lines.lines().skip(1).map(Flights::values).toList();
    }
  }

  private static String values(String line) {
    return Stream.of(line.split("\t", -1))
        .map(
            field ->
                field.equals("\\N") ? "NULL" : field.matches("-?\\d+") ? field : "'" + field + "'")
        .collect(joining(","));
  }

  /** Times tie heavily, ids are out of time order, and few carriers have most of the rows. */
  private static List<String> generate() {
    SplittableRandom random = new SplittableRandom(2013);
    List<String> rows = new ArrayList<>();
    for (int id = 1; id <= GENERATED_ROWS; id++) {
      int day = (int) (id * 365L / (GENERATED_ROWS + 1) * 31 % 365);
      LocalDateTime time =
          LocalDateTime.of(2013, 1, 1, 5, 0).plusDays(day).plusMinutes(15L * random.nextInt(72));
      rows.add(
          "%d,'%s','%s',%d,%s,'%s','D%02d',%s,%d"
              .formatted(
                  id,
                  time.toString().replace('T', ' ') + ":00",
                  CARRIERS.get(skewed(random, CARRIERS.size())),
                  1 + skewed(random, 4000),
                  random.nextInt(100) == 0 ? "NULL" : "'N" + random.nextInt(4000) + "'",
                  ORIGINS.get(random.nextInt(ORIGINS.size())),
                  skewed(random, 100),
                  random.nextInt(40) == 0 ? "NULL" : skewed(random, 200) - 10,
                  80 + skewed(random, 4900)));
    }
    return rows;
  }

  private static int skewed(SplittableRandom random, int bound) {
    return (int) (bound * random.nextDouble() * random.nextDouble() * random.nextDouble());
  }
}
