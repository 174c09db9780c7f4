package io.quire.bench;

import io.quire.router.engine.MergeBenchmark;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.openjdk.jmh.generators.core.BenchmarkGenerator;
import org.openjdk.jmh.generators.core.FileSystemDestination;
import org.openjdk.jmh.generators.reflection.RFGeneratorSource;

/**
 * Runs the JMH benchmarks. Their harness is generated here and not in the build, whose linters
 * would refuse it.
 */
final class Microbenchmarks {
  private Microbenchmarks() {}

  /** No target is set for these. */
  static List<Target> measure(Path directory, int rounds) throws IOException, InterruptedException {
    Path harness = Files.createDirectories(directory.resolve("jmh"));
    String classPath = harness + File.pathSeparator + System.getProperty("java.class.path");
    List<String> javac =
        new ArrayList<>(List.of(Child.ofJdk("javac"), "-proc:none", "-cp", classPath));
    javac.addAll(generate(harness));
    Child.run(javac, directory.resolve("javac.log"));

    Path log = directory.resolve("jmh.log");
    Path results = directory.resolve("jmh.txt");
    System.out.println(
        "\nRunning JMH on the lexer, the router and the merge. Its progress is in " + log);
    String iterations = "" + Math.max(1, rounds / 3);
    List<String> jmh =
        new ArrayList<>(List.of(Child.ofJdk("java"), "-cp", classPath, "org.openjdk.jmh.Main"));
    jmh.addAll(List.of("-f", "1", "-foe", "true", "-bm", "avgt", "-tu", "ns", "-prof", "gc"));
    jmh.addAll(List.of("-wi", iterations, "-w", "500ms", "-i", iterations, "-r", "500ms"));
    jmh.addAll(List.of("-rf", "text", "-rff", results.toString()));
    Child.run(jmh, log);
    Files.readAllLines(results).stream()
        .filter(line -> !line.contains(":gc.") || line.contains(":gc.alloc.rate.norm"))
        .forEach(System.out::println);
    return List.of();
  }

  /** Gives the source files that it wrote. */
  private static List<String> generate(Path harness) throws IOException {
    try (Stream<Path> earlier = Files.walk(harness)) {
      for (Path file : earlier.filter(Files::isRegularFile).toList()) {
        Files.delete(file);
      }
    }
    RFGeneratorSource source = new RFGeneratorSource();
    source.processClasses(StatementBenchmark.class, MergeBenchmark.class);
    FileSystemDestination destination =
        new FileSystemDestination(harness.toFile(), harness.toFile());
    BenchmarkGenerator generator = new BenchmarkGenerator();
    generator.generate(source, destination);
    generator.complete(source, destination);
    if (destination.hasErrors()) {
      throw new IOException("JMH refused the benchmarks: " + destination.getErrors());
    }
    try (Stream<Path> files = Files.walk(harness)) {
      return files.map(Path::toString).filter(file -> file.endsWith(".java")).toList();
    }
  }
}
