package io.quire.router.config;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.Reader;
import java.io.StringReader;
import java.io.StringWriter;
import java.nio.charset.CharacterCodingException;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import org.yaml.snakeyaml.LoaderOptions;
import org.yaml.snakeyaml.Yaml;
import org.yaml.snakeyaml.error.MarkedYAMLException;
import org.yaml.snakeyaml.error.YAMLException;
import org.yaml.snakeyaml.nodes.Node;
import org.yaml.snakeyaml.reader.ReaderException;
import org.yaml.snakeyaml.reader.UnicodeReader;

/**
 * Turns the file into a tree of YAML nodes. SnakeYAML's messages quote the source, which may hold a
 * password, so they are never passed on, not even as a cause.
 */
final class MapFile {
  private static final int MAX_BYTES = 1 << 20;
  private static final int MAX_DEPTH = 16;
  private static final int MAX_ALIASES = 1_000;
  private static final Pattern UNQUOTED_BRACE = Pattern.compile("[^\\s\\[,:]\\{");
  private static final Pattern FREE_TEXT = Pattern.compile("\"[^\"]*\"|'[^']*'|(?<!\\S)#.*");
  private static final Pattern TIGHT_COLON = Pattern.compile("^\\s*\\w+:\\S");

  private MapFile() {}

  static Node parse(Path file) {
    String text = textOf(file);
    LoaderOptions options = new LoaderOptions();
    options.setNestingDepthLimit(MAX_DEPTH);
    options.setMaxAliasesForCollections(MAX_ALIASES);
    Node root;
    try {
      root = new Yaml(options).compose(new StringReader(text));
    } catch (MarkedYAMLException e) {
      throw explain(file, text, e);
    } catch (ReaderException e) {
      int position = Math.max(0, text.indexOf(e.getCodePoint()));
      throw refuse(
          file,
          (int) text.substring(0, position + 1).lines().count(),
          "This line holds a control character. Remove it, and save the file as UTF-8 text.");
    } catch (YAMLException e) {
      throw new MapException(
          "%s: The map nests more than %d levels deep or has more than %d aliases. Write it flatter."
              .formatted(file, MAX_DEPTH, MAX_ALIASES));
    }
    if (root == null) {
      throw new MapException(file + ": The map is empty. It needs at least users and home.");
    }
    return root;
  }

  private static String textOf(Path file) {
    try (InputStream in = Files.newInputStream(file)) {
      byte[] bytes = in.readNBytes(MAX_BYTES + 1);
      if (bytes.length > MAX_BYTES) {
        throw new MapException(
            file + ": The map is larger than 1 MiB. List tables by range, as in orders_{0..63}.");
      }
      StringWriter text = new StringWriter();
      try (Reader reader = new UnicodeReader(new ByteArrayInputStream(bytes))) {
        reader.transferTo(text);
      }
      return text.toString();
    } catch (NoSuchFileException e) {
      throw new MapException(file + ": There is no such file. Give the path of the shard map.");
    } catch (AccessDeniedException e) {
      throw new MapException(file + ": You may not read this file. Check its permissions.");
    } catch (CharacterCodingException e) {
      throw new MapException(file + ": The map is not UTF-8 text. Save it as UTF-8.");
    } catch (IOException e) {
      throw new MapException(
          file + ": The map cannot be read (" + e.getMessage() + "). Give the path of a file.");
    }
  }

  private static MapException explain(Path file, String text, MarkedYAMLException failure) {
    String problem = String.valueOf(failure.getProblem());
    // For these the parser notices only later; the mistake is where the construct began.
    boolean unfinished = problem.contains("stream") || problem.contains("expected ':'");
    var mark =
        unfinished && failure.getContextMark() != null
            ? failure.getContextMark()
            : failure.getProblemMark();
    List<String> lines =
        text.lines().map(line -> FREE_TEXT.matcher(line).replaceAll("''")).toList();
    // A no-break space looks like any other, and may trip the parser only some lines further on.
    for (int index = 0; index < lines.size() && index <= mark.getLine(); index++) {
      if (lines.get(index).indexOf('\u00a0') >= 0) {
        return refuse(
            file,
            index + 1,
            "This line holds a no-break space. Replace it with an ordinary space.");
      }
    }
    String source = mark.getLine() < lines.size() ? lines.get(mark.getLine()) : "";
    return refuse(file, mark.getLine() + 1, cause(problem, source));
  }

  private static String cause(String problem, String source) {
    if (problem.contains("(TAB)")) {
      return "YAML does not allow a tab here. Indent with spaces.";
    }
    if (source.startsWith("```")) {
      return "This is a Markdown fence, not YAML. Remove the line.";
    }
    if (problem.contains("another document")) {
      return "A second YAML document starts here. Remove the --- line.";
    }
    if (problem.startsWith("expected ','") && UNQUOTED_BRACE.matcher(source).find()) {
      return "Inside [ ] or { }, YAML takes a brace for the start of a mapping. Put the value in"
          + " quotes, as in \"s0.orders_{0..3}\" or \"${NAME}\".";
    }
    if (problem.contains("escape")) {
      return "Inside double quotes a backslash starts an escape. Use single quotes.";
    }
    if (problem.startsWith("expected ','") || problem.contains("stream")) {
      return "A bracket, brace or quote is not closed here or just above, or a comma is missing."
          + " Close it, and put values with punctuation in quotes.";
    }
    if (TIGHT_COLON.matcher(source).find()) {
      return "The key runs into its value. Put a space after the colon.";
    }
    return "This is not valid YAML. Write key: value, indent the keys of one block alike, and put"
        + " values with punctuation in single quotes.";
  }

  private static MapException refuse(Path file, int line, String message) {
    return new MapException(file + " line " + line + ": " + message);
  }
}
