import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;

/**
 * A task's votes, kept as bytes so that the store needs no serialisation: for each class a
 * 4-byte count, a 2-byte length and the class's name.
 */
final class Votes {
  private static final JsonFactory JSON = new JsonFactory();
  private static final int HEADER = 6;

  private Votes() {}

  /** Returns the votes with the label of one JSON event added. */
  static byte[] add(byte[] votes, byte[] event) {
    byte[] label = field(event, "label");
    ByteBuffer entries = ByteBuffer.wrap(votes);
    for (int at = 0; at < votes.length; at += HEADER + entries.getShort(at + 4)) {
      int name = at + HEADER;
      if (Arrays.equals(votes, name, name + entries.getShort(at + 4), label, 0, label.length)) {
        return ByteBuffer.wrap(votes.clone()).putInt(at, entries.getInt(at) + 1).array();
      }
    }
    return ByteBuffer.allocate(votes.length + HEADER + label.length)
        .put(votes).putInt(1).putShort((short) label.length).put(label).array();
  }

  /** Returns the task's result as JSON. */
  static byte[] result(byte[] task, byte[] votes) {
    ByteBuffer entries = ByteBuffer.wrap(votes);
    int winner = 0;
    int total = 0;
    for (int at = 0; at < votes.length; at += HEADER + entries.getShort(at + 4)) {
      total += entries.getInt(at);
      if (entries.getInt(at) > entries.getInt(winner)) {
        winner = at;
      }
    }
    ByteArrayOutputStream out = new ByteArrayOutputStream(96);
    try (JsonGenerator json = JSON.createGenerator(out)) {
      json.writeStartObject();
      json.writeFieldName("task");
      json.writeUTF8String(task, 0, task.length);
      json.writeFieldName("label");
      json.writeUTF8String(votes, winner + HEADER, entries.getShort(winner + 4));
      json.writeNumberField("votes", entries.getInt(winner));
      json.writeNumberField("labels", total);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return out.toByteArray();
  }

  /** Returns the text of one of an event's fields. */
  static byte[] field(byte[] event, String name) {
    try (JsonParser json = JSON.createParser(event)) {
      json.nextToken();
      while (json.nextToken() == JsonToken.FIELD_NAME) {
        boolean found = json.currentName().equals(name);
        json.nextToken();
        if (found) {
          return json.getText().getBytes(StandardCharsets.UTF_8);
        }
        json.skipChildren();
      }
      throw new IOException("an event has no " + name);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
