import { driverFor } from "./driver.js";

export default driverFor(true);
