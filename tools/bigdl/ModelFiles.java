import java.nio.file.*;
import java.util.*;

/**
 * The real BigDL's side of tools/bigdl/model_files.py.
 *
 *   write FOLDER                        save the fixture models, each with a .json of its input and output
 *   run (MODEL WEIGHTS TYPE SHAPES)...  write each model's output to MODEL.out; WEIGHTS may be "-"
 */
public class ModelFiles extends RealBigDL {
    static final boolean HAS_KERAS = exists(ROOT + "nn.keras.Dense") || exists(ROOT + "keras.layers.Dense");
    static String folder;

    static Object nn(String name, Object... args) throws Exception {
        return make("nn." + name, args);
    }

    static int[] ints(int... values) {
        return values;
    }

    static Object holding(Object container, Object... modules) throws Exception {
        for (Object module : modules) call(container, "add", module);
        return container;
    }

    static Object chain(Object... modules) throws Exception {
        return holding(nn("Sequential"), modules);
    }

    static Object each(Object... modules) throws Exception {
        return holding(nn("ConcatTable"), modules);
    }

    static Object named(String name, Object module) throws Exception {
        return call(module, "setName", name);
    }

    static Object node(Object module, Object... inputs) throws Exception {
        return call(module, "inputs", seq(inputs));
    }

    static Object l1() throws Exception {
        return make("optim.L1Regularizer", 0.25);
    }

    static Object l2() throws Exception {
        return make("optim.L2Regularizer", 0.5);
    }

    static Object lenet() throws Exception {
        return chain(
            nn("Reshape", ints(1, 28, 28)), named("conv1", nn("SpatialConvolution", 1, 3, 5, 5)), nn("Tanh"),
            nn("SpatialMaxPooling", 2, 2, 2, 2), named("conv2", nn("SpatialConvolution", 3, 4, 5, 5)),
            nn("Tanh"), nn("SpatialMaxPooling", 2, 2, 2, 2), nn("Reshape", ints(64)),
            named("fc1", nn("Linear", 64, 16)), nn("Tanh"), named("fc2", nn("Linear", 16, 10)),
            nn("LogSoftMax"));
    }

    static Object dense() throws Exception {
        return chain(
            named("fc", nn("Linear", 5, 4, true, l1(), make("optim.L1L2Regularizer", 0.125, 0.75))),
            named("norm", nn("BatchNormalization", 4, 1e-3, 0.3)), nn("Dropout", 0.25, false, false),
            nn("Linear", 4, 6, false, l2()), nn("BatchNormalization", 6, 1e-2, 0.5, false), nn("Add", 6),
            nn("CMul", ints(1, 6), l2()), nn("CAdd", ints(1, 6), l1()), nn("Scale", ints(1, 6)),
            each(chain(nn("Tanh"), nn("MulConstant", -1.5, true), nn("ReLU", true)), nn("Identity")),
            nn("JoinTable", 1, 1),
            each(nn("LeakyReLU", 0.2), nn("Tanh"), nn("SoftMax"), nn("LogSoftMax"), nn("Exp"), nn("Square"),
                 chain(nn("Sigmoid"), nn("AddConstant", 0.75), each(nn("Log"), nn("Sqrt"),
                                                                    nn("Power", 1.5, 2.0, 0.5)))));
    }

    static Object image() throws Exception {
        return chain(
            nn("SpatialConvolution", 2, 4, 3, 2, 2, 1, 1, 0, 2, false, l1(), l2()),
            nn("SpatialBatchNormalization", 4, 1e-3, 0.4),
            nn("SpatialConvolution", 4, 2, 2, 3, 1, 1, -1, -1, 1, true,
               null, null, null, null, null, null, false),
            each(nn("SpatialFullConvolution", 2, 4, 3, 2, 2, 1, 1, 0, 1, 0, 2, false, l2(), l1()),
                 nn("SpatialFullConvolution", 2, 1, 2, 3, 1, 2, 0, 1, 0, 1, 1, true),
                 call(nn("SpatialMaxPooling", 3, 2, 2, 3, 1, 0), "ceil"),
                 nn("SpatialMaxPooling", 2, 3, 1, 2, 0, 1),
                 nn("SpatialAveragePooling", 3, 2, 2, 3, 1, 0, false, true, false),
                 nn("SpatialAveragePooling", 2, 3, 1, 2, 0, 1, false, false, true, false),
                 chain(nn("SpatialAveragePooling", 1, 1, 1, 1, 0, 0, true),
                       each(nn("Squeeze", ints(4, 3), false), nn("Squeeze", ints(2), true),
                            nn("Squeeze", null, false)))));
    }

    static Object sequence() throws Exception {
        return chain(
            nn("TemporalConvolution", 3, 4, 3, 2, false, l1(), l2()),
            each(nn("TemporalMaxPooling", 2, 1), nn("TemporalMaxPooling", 2), nn("Select", 2, -1),
                 nn("Reshape", ints(2, 8), scala.Option.apply(true)),
                 nn("Reshape", ints(8, 4), scala.Option.apply(false)), nn("View", ints(16)),
                 nn("InferReshape", ints(-1, 2), true), nn("InferReshape", ints(0, -1)), nn("SoftMax")));
    }

    static Object tables() throws Exception {
        Object sides = holding(nn("ParallelTable"), nn("Linear", 3, 2), chain(nn("Linear", 4, 2), nn("Exp")));
        Object joined = chain(nn("SelectTable", 2), holding(nn("Concat", 2), nn("Tanh"), nn("Linear", 2, 3)));
        return chain(sides, each(joined, nn("CAddTable"), nn("CSubTable"), nn("CMulTable"), nn("CDivTable"),
                                 nn("JoinTable", 2, 2), nn("GaussianSampler")));
    }

    static Object graph(Object inputs, Object outputs) throws Exception {
        return nn("StaticGraph", inputs, outputs);
    }

    /** Two inputs and outputs, a nested graph, fan-out, a doubled edge and one that picks from a table. */
    static Object graph() throws Exception {
        Object innerInput = node(nn("Linear", 2, 2));
        Object inner = graph(seq(innerInput), seq(node(nn("Tanh"), innerInput)));
        Object a = node(named("a", nn("Input"))), b = node(named("b", nn("Linear", 4, 2)));
        Object left = node(named("left", nn("Linear", 3, 2)), a);
        Object pair = node(each(nn("Sigmoid"), named("inner", inner)), left);
        Object picked = call(nn("Exp"), "inputs", call(pair, "apply", 2), seq());
        Object difference = node(nn("CSubTable"), picked, b);
        return graph(seq(a, b), seq(node(nn("JoinTable", 2, 2), left, difference, left), difference));
    }

    static Object shared() throws Exception {
        Object twice = named("twice", nn("Linear", 3, 3)), model = chain(twice, nn("Tanh"));
        call(call(model, "modules"), "append", seq(twice));  // add() refuses a second use
        return model;
    }

    /** The second weight is the first's memory, and the third its transpose. */
    static Object tied() throws Exception {
        Object first = nn("Linear", 3, 3), same = nn("Linear", 3, 3), turned = nn("Linear", 3, 3);
        call(call(same, "weight"), "set", call(first, "weight"));
        call(call(turned, "weight"), "set", call(call(first, "weight"), "t"));
        return chain(first, nn("Tanh"), same, turned);
    }

    /** What only Scala can ask for: batch normalisation before the steps, and split features. */
    static Object recurrent() throws Exception {
        Object none = null, normalized = nn("Recurrent", nn("BatchNormParams"));
        return each(holding(normalized, nn("RnnCell", 4, 3, nn("ReLU"))),
                    holding(nn("BiRecurrent", nn("JoinTable", 3, 3), none, true), nn("GRU", 2, 3)),
                    nn("TimeDistributed", nn("Linear", 4, 2)));
    }

    static Object shape(int... sizes) throws Exception {
        return call(companion("utils.Shape"), "apply", (Object) sizes);
    }

    static Object keras(String name, Object... args) throws Exception {
        if (exists(ROOT + "nn.keras.Dense")) return make("nn.keras." + name, args);
        return make((exists(ROOT + "keras.layers." + name) ? "keras.layers." : "keras.") + name, args);
    }

    static Object kerasSequential() throws Exception {
        return holding(keras("Sequential"), keras("Activation", "tanh", shape(2, 6, 6)),
                       keras("Convolution2D", 3, 3, 3), keras("BatchNormalization"), keras("MaxPooling2D"),
                       keras("Flatten"), keras("Dropout", 0.5),
                       keras("Dense", 4, DEFAULT, keras("Activation", "relu")), keras("Activation", "softmax"));
    }

    static Object kerasGraph() throws Exception {
        String layer = exists(ROOT + "nn.keras.Input") ? "nn.keras.Input" : "keras.layers.Input";
        Object input = call(companion(layer), "apply", shape(2, 3), null);
        return keras("Model", seq(input), seq(node(keras("Dense", 2), node(keras("Dense", 4), input))));
    }

    /** Floats go in one file; doubles get a weight file, with one storage for all parameters. */
    static void save(String name, String shapes, Object model) {
        String stem = folder + "/" + name + "-" + typeName().toLowerCase();
        try {
            if (doubles && !Arrays.asList("shared", "noise", "tied").contains(name)) call(model, "getParameters");
            if (!shapes.isEmpty()) call(model, "forward", input(shapes));  // moves the running statistics
            call(model, "saveModule", stem + ".model", doubles ? stem + ".bin" : null, true);
            if (shapes.isEmpty()) return;
            String record = "{\"input\": \"" + shapes + "\", \"output\": " + predict(model, shapes) + "}\n";
            Files.write(Paths.get(stem + ".json"), record.getBytes());
        } catch (Exception error) {
            throw new RuntimeException(stem, error);
        }
    }

    static void write() throws Exception {
        for (boolean type : new boolean[] {false, true}) {
            doubles = type;
            seed(7);
            save("dense", "3x5", dense());
            save("image", "2x2x7x7", image());
            save("sequence", "2x9x3", sequence());
            save("tables", "2x3,2x4", tables());
            save("graph", "2x3,2x4", graph());
            save("shared", "2x3", shared());
            save("tied", "2x3", tied());
            save("recurrent", "2x5x4", recurrent());
            save("noise", "=2x3", call(companion("nn.ops.TruncatedNormal"), "apply", 1.5, 0.5, 0));
            if (HAS_KERAS) save("keras-sequential", "2x2x6x6", kerasSequential());
            if (HAS_KERAS) save("keras-graph", "2x2x3", kerasGraph());
        }
        doubles = false;
        seed(7);
        save("lenet", "2x28x28", lenet());
        Object channelsLast = companion("nn.abstractnn.DataFormat$NHWC");
        save("lacking", "", chain(
            nn("LookupTable", 5, 3), holding(nn("Recurrent"), nn("LSTM", 3, 2)), nn("ELU"),
            nn("Linear", 2, 2), nn("SpatialMaxPooling", 2, 2, 2, 2, 0, 0, channelsLast)));
    }

    public static void main(String[] args) throws Exception {
        System.setProperty("bigdl.localMode", "true");
        call(companion("utils.Engine"), "init");
        if (args[0].equals("write")) {
            folder = args[1];
            write();
        } else {
            for (int i = 1; i < args.length; i += 4) {
                doubles = args[i + 2].equals("float64");
                String weights = args[i + 1].equals("-") ? null : args[i + 1];
                Object model = call(companion("nn.Module"), "loadModule", args[i], weights);
                Files.write(Paths.get(args[i] + ".out"), predict(model, args[i + 3]).getBytes());
            }
        }
        System.exit(0);
    }
}
